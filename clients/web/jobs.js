// The list of jobs, from this page and from any other client.

import { hasEnded, request } from "./api.js";
import { COMMAND_LINES } from "./command.js";
import { copyText } from "./widgets/clipboard.js";
import { button, byId, el, fill } from "./widgets/dom.js";
import {
  counted,
  formatBytes,
  formatNumber,
  formatSeconds,
  formatShape,
  formatValue,
} from "./widgets/format.js";
import { watchJob } from "./live.js";
import { reportFailure } from "./widgets/messages.js";
import { convergencePlot } from "./widgets/plot.js";
import { noteOutput, showOutput } from "./results.js";
import { sourceName } from "./sources.js";

/** @typedef {import("./api.js").Job} Job */

const LONGEST_FACT = 120;

/** @type {Map<string, {job: Job, row: HTMLElement}>} */
let rows = new Map();
let selectedId = "";

/** @param {string} id The job whose details are open. */
export function selectJob(id) {
  selectedId = id;
  for (const entry of rows.values()) {
    const isSelected = entry.job.id === id;
    entry.row.querySelector(".summary").ariaExpanded = String(isSelected);
    fill(entry.row.querySelector(".details"), ...(isSelected ? details(entry.job) : []));
  }
}

/**
 * @param {string} name
 * @param {any} value
 * @returns {string}
 */
function factText(name, value) {
  if (name === "shape") return formatShape(value);
  const text = typeof value === "number" ? formatNumber(value, 6) : formatValue(value);
  return text.length > LONGEST_FACT ? `${text.slice(0, LONGEST_FACT)}…` : text;
}

/**
 * @param {Job} job
 * @returns {import("./widgets/dom.js").Child[]}
 */
function details({ op, request, result, timing, bytes_read }) {
  const { output, history, ...others } = result ?? {};
  const facts = Object.entries(others).map(([name, value]) => [name, factText(name, value)]);
  if (result) {
    facts.push(["read", `${formatSeconds(timing.read_s)}, ${formatBytes(bytes_read)}`]);
    facts.push(
      ["compute", formatSeconds(timing.compute_s)],
      ["write", formatSeconds(timing.write_s)],
    );
  }
  const copies = Object.entries(COMMAND_LINES).map(([program, lineOf]) => {
    const copy = button(`Copy ${program}`, "Copy the command for this job", () =>
      copyText(lineOf(op, request), copy),
    );
    return copy;
  });
  const view = () => reportFailure("view", () => showOutput(result));
  return [
    convergencePlot(result),
    el(
      "div.actions",
      {},
      output && result.nnz == null && button("View", "Show the output", view),
      ...copies,
    ),
    el("dl", {}, ...facts.flatMap(([name, text]) => [el("dt", {}, name), el("dd", {}, text)])),
  ];
}

/**
 * @param {Job} job
 * @returns {HTMLElement}
 */
function jobRow(job) {
  const { id, op, state, params, error } = job;
  const places = [params.input, job.result?.output ?? params.output]
    .filter(Boolean)
    .map(sourceName)
    .join(" → ");
  const cancel = () => reportFailure("cancel", () => request("DELETE", `v1/jobs/${id}`));
  const watch = () => watchJob(rows.get(id).job);
  const summary = el(
    "button.summary",
    {
      type: "button",
      title: `${id}: ${places}`,
      click: () => selectJob(selectedId === id ? "" : id),
    },
    el("b", {}, op),
    el("span.name", {}, places),
    el("small.clock"),
  );
  return el(
    "li.job",
    { "data-state": state, "data-id": id },
    el(
      "div.line",
      {},
      summary,
      !hasEnded(job) && job.request.follow && button("Watch", "Show it under Live", watch),
      !hasEnded(job) && button("Cancel", "Stop the job; it leaves no output", cancel),
    ),
    state === "running" && el("progress", { max: 1, "aria-label": "Progress" }),
    state === "running" && el("div.solve"),
    error && el("p.error", {}, error.message),
    ...job.warnings.map((text) => el("p.warning", {}, text)),
    el("div.details"),
  );
}

/**
 * @param {Job} job
 * @returns {string}
 */
function clockText({ state, progress, timing, live }) {
  if (live && state === "running") return counted(live.views, "view");
  const time = formatSeconds(timing.total_s - timing.queued_s);
  return { running: `${Math.floor(progress * 100)} % · ${time}`, done: time }[state] ?? state;
}

/**
 * Rows stay while their state does, so that a click or the focus is not lost.
 * @param {Job[]} jobs
 */
export function showJobs(jobs) {
  const before = rows;
  rows = new Map();
  // The page inspects whatever it opens, which is not news.
  const listed = jobs.filter(
    (job) => job.op !== "inspect" || job.id === selectedId || !hasEnded(job),
  );
  for (const job of listed.reverse()) {
    const known = before.get(job.id);
    const isSame = known?.job.state === job.state;
    const row = isSame ? known.row : jobRow(job);
    row.querySelector(".clock").textContent = clockText(job);
    row.querySelector("progress")?.setAttribute("value", job.progress);
    if (job.solve) fill(row.querySelector(".solve"), convergencePlot(job.solve));
    rows.set(job.id, { job, row });
    if (!isSame && job.result?.output) noteOutput(job.result);
  }
  const list = byId("jobs");
  const elements = [...rows.values()].map(({ row }) => row);
  if (
    elements.length !== list.children.length ||
    elements.some((row, i) => row !== list.children[i])
  ) {
    fill(list, ...elements);
    selectJob(selectedId);
  }
  byId("job-count").textContent = jobs.filter((job) => !hasEnded(job)).length || "";
}
