// The list of the daemon's named arrays.

import { request } from "./api.js";
import { confirmAction } from "./widgets/dialogs.js";
import { button, byId, el, fill } from "./widgets/dom.js";
import { formatBytes, formatShape } from "./widgets/format.js";
import { SCRATCH_PREFIX } from "./lane.js";
import { reportFailure } from "./widgets/messages.js";
import { noteArrays, showArray } from "./results.js";

let shown = "";

/**
 * @param {string[]} names
 * @param {string} question
 */
async function free(names, question) {
  if (!(await confirmAction(question, "Free"))) return;
  await reportFailure("free", () =>
    Promise.all(names.map((name) => request("DELETE", `v1/arrays/${name}`))),
  );
}

/**
 * @param {any} array
 * @returns {HTMLElement}
 */
function arrayRow({ name, kind, shape, dtype, bytes, location }) {
  const facts = `${formatShape(shape)} ${kind === "dense" ? dtype : kind} · ${formatBytes(bytes)} · ${location}`;
  return el(
    "li.array",
    { "data-name": name },
    el("div", {}, el("b.name", {}, `@${name}`), el("small", {}, facts)),
    kind === "dense" &&
      button("View", "Show it", () => reportFailure("view", () => showArray(name))),
    button("Free", "Give its memory back", () =>
      free([name], `Free @${name}? It cannot be brought back.`),
    ),
  );
}

/**
 * A browser that crashes leaves its own behind.
 * @param {any[]} arrays
 * @returns {HTMLElement}
 */
function scratchRow(arrays) {
  const bytes = arrays.reduce((sum, array) => sum + array.bytes, 0);
  const names = arrays.map((array) => array.name);
  return el(
    "li.array",
    {},
    el("div", {}, el("span.name", {}, "The pages' previews"), el("small", {}, formatBytes(bytes))),
    button("Free", "Open pages make theirs again", () =>
      free(names, "Free the previews of all pages?"),
    ),
  );
}

/** @param {any[]} arrays */
export function showArrays(arrays) {
  if (JSON.stringify(arrays) === shown) return;
  shown = JSON.stringify(arrays);
  const scratch = arrays.filter(({ name }) => name.startsWith(SCRATCH_PREFIX));
  const named = arrays.filter((array) => !scratch.includes(array));
  fill(byId("arrays"), ...named.map(arrayRow), scratch.length > 0 && scratchRow(scratch));
  fill(byId("array-names"), ...named.map(({ name }) => el("option", { value: `@${name}` })));
  byId("array-count").textContent = named.length || "";
  noteArrays(named);
}
