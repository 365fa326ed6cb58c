// Following a scan while it is written: the job, and the three slices that it keeps up to date.

import { discard, hasEnded, request } from "./api.js";
import { Lane, SCRATCH_PREFIX } from "./lane.js";
import { enlarge, largePane, panes } from "./layout.js";
import { fetchPlane } from "./npy.js";
import { holdScan, reopenScan } from "./opening.js";
import { rejoinAndShow, runAndShow } from "./runner.js";
import { onScanChange, scan } from "./scan.js";
import { asObject, sourceName } from "./sources.js";
import { button, el, segments } from "./widgets/dom.js";
import { counted, formatNumber } from "./widgets/format.js";
import { report, reportFailure } from "./widgets/messages.js";
import { sideBySide } from "./widgets/pixels.js";

/** @typedef {import("./api.js").Job} Job */

const AXES = ["z", "y", "x"];
const lane = new Lane(panes.live);

/** @type {Job | null} The job that the pane shows. */
let watched = null;
/** @type {Set<string>} The jobs whose end this page waits for. */
const awaited = new Set();
/** @type {Job[]} The unfinished jobs of all clients that follow a scan. */
let followers = [];
/** @type {{key: string, previewed: number, plane: any} | null} It outlasts the array. */
let latest = null;
let axisName = "all";
let isStarting = false;

const progress = el("progress", { "aria-label": "Views so far" });
const facts = el("span.name", { id: "live-facts" });
const waiting = el("p.waiting", { id: "live-waiting", role: "status" });
const stop = button("Stop", "Cancel the job. It leaves no volume, and the scan goes on.", () =>
  reportFailure("follow", () => request("DELETE", `v1/jobs/${watched.id}`)),
);
const axisChoice = segments("Slices", ["all", ...AXES], (name) => {
  axisName = name;
  panes.live.viewer.fit();
  wantSlices();
});

/**
 * @param {Job} job
 * @returns {string | undefined}
 */
const previewOf = (job) => job.request?.follow?.preview;

/**
 * @param {Job} job
 * @returns {boolean} Whether it reads the open scan's file.
 */
const readsOpenScan = (job) =>
  Boolean(scan.contents) &&
  asObject(job.request.input).file === asObject(scan.contents.source).file;

function wantSlices() {
  const [job, axis] = [watched, axisName];
  const { previewed, center } = job.live ?? {};
  const isCurrent = !hasEnded(job) && previewed && previewOf(job);
  if (!isCurrent && !latest) return;
  const key = isCurrent ? JSON.stringify([job.id, previewed, center]) : latest.key;
  lane.want([key, axis], async () => {
    let read = latest;
    try {
      if (read?.key !== key) read = { key, previewed, plane: await fetchPlane(previewOf(job)) };
    } catch (error) {
      // Another page frees the array as soon as the job has ended.
      if (!read) throw error;
    }
    if (job.id === watched.id) latest = read;
    const { values, width } = read.plane;
    const square = (i) => values.subarray(i * width ** 2, (i + 1) * width ** 2);
    const slices = AXES.map((_, i) => ({ values: square(i), width, height: width }));
    const which = axis === "all" ? "the middle z, y and x" : `the middle ${axis}`;
    return {
      ...(axis === "all" ? sideBySide(slices) : slices[AXES.indexOf(axis)]),
      caption: `${sourceName(job.request.input)} · ${which} · up to view ${read.previewed}`,
    };
  });
}

/**
 * @param {Job} job
 * @returns {string} What the job is doing, unless it is taking views as they come.
 */
function activity({ state, live, progress }) {
  if (state === "queued") return "Waiting for another job.";
  if (state !== "running") {
    return { done: "The scan has ended.", cancelled: "Stopped." }[state] ?? "The job has failed.";
  }
  return live ? (live.waiting ?? "") : `Working, ${Math.floor(progress * 100)} %`;
}

/** @param {Job} job */
function showNews(job) {
  if (job.id !== watched?.id) return;
  watched = job;
  if (job.live) {
    const { views, planned } = job.live;
    const center = [job.live.center, job.request.center].find(Number.isFinite);
    facts.textContent = [
      planned ? `${views} of ${planned} views` : counted(views, "view"),
      center == null ? "no centre found yet" : `centre ${formatNumber(center, 6)}`,
    ].join(" · ");
    progress.hidden = !planned;
    if (planned) progress.value = views / planned;
  }
  waiting.textContent = activity(job);
  stop.hidden = hasEnded(job);
  progress.hidden ||= hasEnded(job);
  wantSlices();
}

/** @param {Job} job */
function putOnShow(job) {
  if (job.id !== watched?.id) {
    [watched, latest] = [job, null];
    facts.textContent = "";
    progress.hidden = true;
    lane.clear(previewOf(job) ? "No slices have been made yet." : "This job makes no preview.");
  }
  awaited.add(job.id);
  if (readsOpenScan(job)) holdScan();
  panes.live.tools.hidden = false;
  enlarge("live");
  showNews(job);
}

/**
 * Sees a job to its end, and then opens the scan as what it has become.
 * @param {(hooks: object) => Promise<void>} run
 */
async function attend(run) {
  let job = null;
  const onNews = (news) => {
    // The question whether to overwrite the output may lead to a second job.
    const isNew = news.id !== job?.id;
    if (isNew && news.state === "failed") return;
    job = news;
    (isNew ? putOnShow : showNews)(news);
  };
  const comesForward = () => job?.id === watched?.id && largePane() === panes.live;
  report("follow");
  await reportFailure("follow", () => run({ onNews, comesForward }));
  awaited.delete(job?.id);
  // A folder that is still filling would pass for a whole scan.
  if (job?.state === "done" && readsOpenScan(job)) await reportFailure("scan", reopenScan);
}

/** @param {any} params Those of fbp. */
export async function followScan(params) {
  if (isStarting) return;
  const running = [watched, ...followers].find(
    (job) => awaited.has(job?.id) && !hasEnded(job) && readsOpenScan(job),
  );
  if (running) return watchJob(running);
  const preview = `${SCRATCH_PREFIX}live-${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const follow = { ...params.follow, preview };
  const onAccepted = () => (isStarting = false);
  isStarting = true;
  await attend((hooks) =>
    runAndShow("fbp", { ...params, follow }, { ...hooks, onAccepted }).finally(onAccepted),
  );
}

/** @param {Job} job One that follows a scan, for this page or for any other client. */
export function watchJob(job) {
  if (awaited.has(job.id)) putOnShow(job);
  else attend((hooks) => rejoinAndShow(job, hooks));
}

/** A job outlasts its tab, so that a reload loses no volume. The page then takes it up again. */
function rejoin() {
  const job = (!watched || hasEnded(watched)) && followers.find(readsOpenScan);
  // The list of jobs may be older than the end of the one on show.
  if (job && job.id !== watched?.id && !isStarting) watchJob(job);
}

/**
 * Frees the previews that any page has asked for, once their jobs have ended.
 * @param {Job[]} jobs
 * @param {{name: string}[]} arrays
 */
export function noteFollowers(jobs, arrays) {
  followers = jobs.filter((job) => job.request?.follow && !hasEnded(job));
  // A job that may overwrite its output has the same preview as the one that was refused.
  const inUse = [...followers, watched].filter((job) => job && !hasEnded(job)).map(previewOf);
  const spent = jobs.map(previewOf).filter((name) => !inUse.includes(name));
  for (const { name } of arrays) {
    if (name.startsWith(SCRATCH_PREFIX) && spent.includes(name)) discard(`v1/arrays/${name}`);
  }
  rejoin();
}

export function setUpLive() {
  panes.live.tools.append(axisChoice, facts, progress, stop);
  panes.live.tools.hidden = true;
  panes.live.element.querySelector(".stage").append(waiting);
  onScanChange(() => queueMicrotask(rejoin));
}
