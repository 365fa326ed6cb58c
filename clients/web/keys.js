// The keyboard.

import { nudgeCenter, nudgeTilt } from "./controls.js";
import { byId, el, fill } from "./widgets/dom.js";
import { showFiles } from "./files.js";
import { chooseTool, enlarge, largePane, panes } from "./layout.js";
import { showOpDialog } from "./op_dialog.js";
import { reopenScan } from "./opening.js";
import { reportFailure } from "./widgets/messages.js";
import { stepSlice } from "./position.js";
import { refreshPreviews, stepFrame, toggleOverlay, togglePin } from "./previews.js";
import { refreshResult, stepResult, stepResultTime } from "./results.js";
import { changeScan, isGrowing } from "./scan.js";
import { shownTime } from "./series.js";
import { copyCommand } from "./volume.js";

const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/** @param {number} steps */
function stepAcross(steps) {
  if (largePane() === panes.result) stepResult(steps);
  else if (largePane() === panes.projection) stepFrame(steps);
  else nudgeCenter(steps / 2);
}

/** @param {number} steps */
function stepDown(steps) {
  if (largePane() === panes.result) stepResult(steps);
  else stepSlice(steps);
}

/** @param {number} steps */
function stepTime(steps) {
  if (largePane() === panes.result) stepResultTime(steps);
  else changeScan({ time: shownTime() + steps });
}

function refresh() {
  if (isGrowing()) reportFailure("scan", reopenScan);
  refreshPreviews();
  refreshResult();
}

/**
 * @param {number} which
 * @param {number} stride
 * @returns {number}
 */
const signed = (which, stride) => (which ? stride : -stride);

/** @type {[keys: string[], meaning: string, action: (which: number, stride: number) => void][]} */
const BINDINGS = [
  [
    ["ArrowLeft", "ArrowRight"],
    "Centre by half a column; or the frame, or the result's slice",
    (...key) => stepAcross(signed(...key)),
  ],
  [
    ["ArrowUp", "ArrowDown"],
    "Row or slice; or the result's slice",
    (...key) => stepDown(signed(...key)),
  ],
  [["[", "]"], "The volume of a time series", (which) => stepTime(signed(which, 1))],
  [[",", "."], "Tilt by 0.05°", (which) => nudgeTilt(signed(which, 0.05))],
  [
    ["1", "2", "3", "4", "5"],
    "Enlarge the slice, result, projection, sinogram or live scan",
    (which) => enlarge(Object.keys(panes)[which]),
  ],
  [["-", "+", "="], "Zoom out and in", (which) => largePane().viewer.zoomBy(which ? 1.5 : 1 / 1.5)],
  [["0"], "Fit the picture", () => largePane().viewer.fit()],
  [
    ["h", "l", "b"],
    "A drag pans, draws a line, or draws a box",
    (which) => chooseTool(["pan", "line", "region"][which]),
  ],
  [["m"], "Overlay the mirrored opposite view, or stop", toggleOverlay],
  [["a"], "Window automatically", () => largePane().histogram.automate()],
  [["p"], "Pin the slice to compare, or unpin it", togglePin],
  [["r"], "Make the pictures anew", refresh],
  [["o"], "Open a file", showFiles],
  [["x"], "Run any op", showOpDialog],
  [["c"], "Copy the command", copyCommand],
  [["?"], "This list", () => byId("keys-dialog").showModal()],
];

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether the key is the browser's or a field's.
 */
function isTaken({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return true;
  return target.type === "range" ? key in ARROWS : target.matches("input, select");
}

export function setUpKeys() {
  addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const binding = BINDINGS.find(([keys]) => keys.includes(key));
    if (!binding || isTaken(event)) return;
    event.preventDefault();
    binding[2](binding[0].indexOf(key), event.shiftKey ? 10 : 1);
  });
  const lines = BINDINGS.flatMap(([keys, meaning]) => [
    el("dt", {}, ...keys.map((key) => el("kbd", {}, ARROWS[key] ?? key.toUpperCase()))),
    el("dd", {}, meaning),
  ]);
  fill(byId("keys"), ...lines);
  byId("open-keys").addEventListener("click", () => byId("keys-dialog").showModal());
}
