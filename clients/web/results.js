// Stepping through an array or a file along any axis, alone or beside another of its shape.

import { request } from "./api.js";
import { button, el, fill, segments } from "./widgets/dom.js";
import { clamp } from "./widgets/format.js";
import { Lane } from "./lane.js";
import { enlarge, panes } from "./layout.js";
import { fetchPlane } from "./npy.js";
import { inspect } from "./opening.js";
import { scan, setParam } from "./scan.js";
import { Slider } from "./widgets/slider.js";
import { asObject, narrow, outputAsSource, sourceName, sourceText } from "./sources.js";

/**
 * @typedef {import("./scan.js").Contents & {centers?: number[]}} Contents
 * @typedef {import("./sources.js").Source} Source
 */

const AXES = ["z", "y", "x"];
const lane = new Lane(panes.result);

/** @type {Contents | null} */
let shown = null;
/** @type {Contents | null} */
let other = null;
/** @type {Map<string, Contents>} The files that were viewed, by their text. */
const viewedFiles = new Map();
/** @type {Contents[]} */
let arrays = [];
/** @type {Contents[]} */
let rivals = [];
let axisName = "z";
/** @type {number[]} One for each axis. */
let position = [];

const axisChoice = segments("Axis", AXES, (name) => {
  axisName = name;
  panes.result.viewer.fit();
  update();
});
const indexSlider = new Slider("index", "Slice", (value) =>
  stepResult(Math.round(value) - position[axis()]),
);
const leadingIndices = el("span.leading");
/** @type {Slider[]} */
let leadingSliders = [];
const rivalChoice = el("select", {
  "aria-label": "Compare with",
  title: "Arrays, and files viewed before, that have the same shape",
  change() {
    other = rivals[rivalChoice.selectedIndex - 1] ?? null;
    update();
  },
});
const centerButton = button("Use this centre", "Give the slice this centre of the sweep", () => {
  setParam("center", shown.centers[position[0]]);
  enlarge("slice");
});

/** @returns {number} The axis that is stepped along; negative for an image. */
const axis = () => (position.length < 3 ? -1 : position.length - 3 + AXES.indexOf(axisName));

/**
 * @param {number} i An axis before the last three.
 * @returns {string}
 */
const leadingName = (i) => (position.length === 4 ? "t" : `axis ${i}`);

/**
 * @param {any} array As /v1/arrays describes it.
 * @returns {Contents}
 */
const contentsOfArray = (array) => ({
  source: array.name,
  info: array,
  storedShape: array.shape,
  warnings: [],
});

/** @returns {Source | undefined} */
export const shownResult = () => shown?.source;

/**
 * @param {Contents} contents
 * @param {(number | null)[]} indices
 * @param {string} where
 */
async function readPlane({ source, storedShape, centers }, indices, where) {
  const input = narrow(source, storedShape, indices);
  const plane = await (input.array
    ? fetchPlane(input.array, input.select)
    : lane.compute("copy", { input }));
  const center = centers?.[indices[0]];
  return {
    ...plane,
    caption: sourceName(source) + where + (center == null ? "" : ` · centre ${center}`),
  };
}

function offerCenter() {
  centerButton.hidden = !(scan.contents && shown.centers?.length && axis() === 0);
}

function update() {
  const [first, second] = [shown, other];
  const indices = position.map((index, i) =>
    i === axis() || i < position.length - 3 ? index : null,
  );
  const leading = position.slice(0, -3).map((index, i) => ` · ${leadingName(i)} ${index}`);
  leadingSliders.forEach((slider, i) => slider.show(position[i]));
  const where = axis() < 0 ? "" : `${leading.join("")} · ${axisName} ${position[axis()]}`;
  axisChoice.hidden = indexSlider.element.hidden = axis() < 0;
  offerCenter();
  if (axis() >= 0) {
    indexSlider.span(0, shown.info.shape[axis()] - 1);
    indexSlider.show(position[axis()]);
  }
  lane.want([first.source, second?.source, indices], async () => ({
    ...(await readPlane(first, indices, where)),
    reference: second && (await readPlane(second, indices, where)),
  }));
}

function listRivals() {
  const textOf = (contents) => sourceText(contents.source);
  const candidates = [...arrays, ...viewedFiles.values()].filter(
    (each) =>
      textOf(each) !== textOf(shown) && String(each.info.shape) === String(shown.info.shape),
  );
  // Rebuilding the list would close it under the user's hand.
  if (rivalChoice.length && String(candidates.map(textOf)) === String(rivals.map(textOf))) return;
  rivals = candidates;
  const names = ["Compare with…", ...rivals.map((each) => sourceName(each.source))];
  fill(rivalChoice, ...names.map((name) => el("option", {}, name)));
  rivalChoice.disabled = !rivals.length;
  rivalChoice.selectedIndex =
    1 + rivals.findIndex((each) => other && textOf(each) === textOf(other));
  if (other && !rivalChoice.selectedIndex) {
    other = null;
    update();
  }
}

/**
 * @param {number} i An axis.
 * @param {number} steps
 */
function stepAlong(i, steps) {
  if (i < 0) return;
  position[i] = clamp(position[i] + (steps || 0), 0, shown.info.shape[i] - 1);
  update();
}

/**
 * @param {number} length
 * @param {number} i The axis, of those before the last three.
 * @returns {Slider}
 */
function leadingSlider(length, i) {
  const onInput = (value) => stepAlong(i, Math.round(value) - position[i]);
  const slider = new Slider(`axis${i}`, leadingName(i), onInput);
  slider.span(0, length - 1);
  return slider;
}

/**
 * @param {Contents} contents
 * @param {boolean} [comesForward]
 */
export function showContents(contents, comesForward = true) {
  const { shape } = contents.info;
  // A result of the same shape is most likely a variant, to be looked at in the same place.
  if (String(shape) !== String(shown?.info.shape)) {
    position = shape.map((length, i) => (i < shape.length - 3 ? 0 : length >> 1));
    lane.clear();
  }
  [shown, other] = [contents, null];
  if (asObject(contents.source).file) viewedFiles.set(sourceText(contents.source), contents);
  leadingSliders = shape.slice(0, -3).map(leadingSlider);
  fill(leadingIndices, ...leadingSliders.map((slider) => slider.element));
  fill(rivalChoice);
  listRivals();
  panes.result.tools.hidden = false;
  if (comesForward) enlarge("result");
  update();
  lane.refresh();
}

/**
 * @param {any} result A job's.
 * @param {boolean} [comesForward]
 */
export async function showOutput({ output, centers }, comesForward) {
  showContents({ ...(await describe(outputAsSource(output))), centers }, comesForward);
}

/** @param {string} name */
export async function showArray(name) {
  showContents(await describe(name));
}

/**
 * @param {Source} source
 * @returns {Promise<Contents>}
 */
async function describe(source) {
  // Unlike a job, describing an array does not wait for the queue.
  return typeof source === "string"
    ? contentsOfArray(await request("GET", `v1/arrays/${source}`))
    : inspect(source);
}

/** @param {number} steps */
export const stepResult = (steps) => stepAlong(axis(), steps);

/** @param {number} steps */
export const stepResultTime = (steps) => stepAlong(position.length - 4, steps);

/**
 * Reads again what is on show, which may now have another shape or be gone.
 * @param {number[]} [centers] Those of its slices, if it is a sweep.
 */
export async function refreshResult(centers = shown?.centers) {
  const before = shown;
  if (!before) return;
  panes.result.await();
  const now = await describe(before.source).catch(() => before);
  if (shown !== before) return;
  if (String(now.info.shape) !== String(before.info.shape))
    return showContents({ ...now, centers }, false);
  shown.centers = centers;
  offerCenter();
  lane.refresh();
}

/**
 * Any client may write over what is on show.
 * @param {any} result Of a job that has just ended.
 */
export function noteOutput({ output, centers = [] }) {
  const place = (source) => asObject(source).array ?? sourceName({ file: source.file });
  if (shown && place(shown.source) === place(output)) refreshResult(centers);
  else if (other && place(other.source) === place(output)) lane.refresh();
}

/** @param {any[]} list The daemon's arrays, without the pages' scratch arrays. */
export function noteArrays(list) {
  const holdsShown = () => arrays.some((each) => each.source === shown?.source);
  const held = holdsShown();
  arrays = list.filter((array) => array.kind === "dense").map(contentsOfArray);
  if (shown) listRivals();
  if (held !== holdsShown()) refreshResult();
}

export function setUpResults() {
  panes.result.tools.append(leadingIndices, axisChoice, indexSlider.element);
  panes.result.tools.append(centerButton, rivalChoice);
  panes.result.tools.hidden = true;
}
