// The controls of the parameters that are tuned by eye.

import { paramOf } from "./catalog.js";
import { button, el, segments } from "./widgets/dom.js";
import { choiceInput, memberParams, paramFields } from "./form.js";
import { panes } from "./layout.js";
import { chooseSlice, outline, shownSlice } from "./position.js";
import {
  center,
  changeScan,
  foundCenter,
  hasAxis,
  hasRays,
  isGrowing,
  rowCount,
  scan,
  setParam,
  settings,
  tilt,
} from "./scan.js";
import { shownTime, volumeCount } from "./series.js";
import { Slider } from "./widgets/slider.js";
import { sweepCenter } from "./sweep.js";

/** @typedef {import("./controls.js").Control} Control */

const CENTER_REACH = 24;
const TILT_REACH = 2;
const LAMBDA_REACH = 100;
const DELTA_BETA_SPAN = [1, 10000];

/**
 * @param {string} name
 * @returns {any}
 */
const valueOf = (name) => settings()[name] ?? paramOf(scan.method, name)?.default;

/**
 * @param {string} name
 * @param {string} label
 * @param {object} [options]
 * @returns {Slider}
 */
function paramSlider(name, label, options) {
  const onInput = (value) => setParam(name, value === "auto" ? undefined : value);
  return new Slider(name, label, onInput, { help: paramOf(scan.method, name).help, ...options });
}

/**
 * A slider for fine steps round a value that the daemon can find. It moves its span to the value
 * when that leaves it, but never under the user's hand.
 * @param {Slider} slider
 * @param {string} name
 * @param {() => any} valueInUse
 * @param {(value: number) => [number, number]} spanAbout
 * @returns {Control}
 */
function automaticSlider(slider, name, valueInUse, spanAbout) {
  const isAutomatic = () => settings()[name] == null;
  const auto = button("auto", "Let the daemon find it", () =>
    setParam(name, isAutomatic() && typeof valueInUse() === "number" ? valueInUse() : undefined),
  );
  auto.classList.add("auto");
  slider.label.after(auto);
  let isSliding = false;
  const update = () => {
    const value = valueInUse();
    const span = typeof value === "number" ? spanAbout(value) : null;
    if (span && !isSliding && (isAutomatic() || !slider.holds(value))) slider.span(...span);
    slider.show(value);
    slider.range.disabled = !slider.range.min;
    auto.ariaPressed = String(isAutomatic());
  };
  slider.range.addEventListener("input", () => (isSliding = true), { capture: true });
  for (const ending of ["change", "pointerup"]) {
    slider.range.addEventListener(ending, () => {
      isSliding = false;
      update();
    });
  }
  return { element: slider.element, update };
}

/** @returns {Control} */
export function rowControl() {
  const help = "The detector row that the slice is made of (↑ ↓)";
  const onInput = (row) => changeScan({ row: typeof row === "number" ? row : scan.row });
  const slider = new Slider("rows", "Row", onInput, { help });
  slider.span(0, rowCount() - 1);
  const update = () => {
    slider.element.hidden = rowCount() === 1 || hasRays() || isGrowing();
    slider.show(scan.row);
  };
  return { element: slider.element, update };
}

/** @returns {Control} */
export function sliceControl() {
  const help = "The slice of the whole volume (↑ ↓)";
  const slider = new Slider("slices", "Slice", chooseSlice, { help });
  const count = el("small");
  slider.label.after(count);
  const update = () => {
    const volume = outline();
    slider.element.hidden = isGrowing() || !hasRays() || (volume?.depth ?? rowCount()) === 1;
    slider.range.disabled = slider.box.disabled = !volume;
    if (volume) slider.span(0, volume.depth - 1);
    slider.show(shownSlice());
    count.textContent = volume ? `0 to ${volume.depth - 1}` : "";
  };
  return { element: slider.element, update };
}

/** @returns {Control} */
export function timeControl() {
  const help = "The volume of the series that the slice is of ([ ])";
  const onInput = (time) => changeScan({ time: typeof time === "number" ? time : scan.time });
  const slider = new Slider("time", "Time", onInput, { help });
  const count = el("small");
  slider.label.after(count);
  const update = () => {
    slider.element.hidden = !volumeCount() || isGrowing();
    slider.span(0, volumeCount() - 1);
    slider.show(shownTime());
    count.textContent = `0 to ${volumeCount() - 1}`;
  };
  return { element: slider.element, update };
}

/** @returns {Control} */
function centerControl() {
  const slider = paramSlider("center", "Centre", { step: 0.25 });
  const spanAbout = (value) => [Math.round(value) - CENTER_REACH, Math.round(value) + CENTER_REACH];
  const control = automaticSlider(slider, "center", center, spanAbout);
  const sweep = button("sweep", "Make this slice at a series of centres", sweepCenter);
  const note = el("small.note");
  slider.label.after(sweep);
  slider.element.append(note);
  const update = () => {
    control.update();
    const found = foundCenter();
    slider.element.hidden = !hasAxis();
    sweep.hidden = isGrowing();
    sweep.disabled = typeof center() !== "number" || (hasRays() && !outline());
    note.textContent = found ? `found at ${found.center}, confidence ${found.confidence}` : "";
  };
  return { element: slider.element, update };
}

/** @returns {Control} */
function tiltControl() {
  const slider = paramSlider("tilt_deg", "Tilt °", { step: 0.02 });
  const spanAbout = (value) => [Math.round(value) - TILT_REACH, Math.round(value) + TILT_REACH];
  const control = automaticSlider(slider, "tilt_deg", tilt, spanAbout);
  const update = () => {
    control.update();
    slider.element.hidden = rowCount() === 1 || !hasAxis();
  };
  return { element: slider.element, update };
}

/** @returns {number | undefined} What "auto" gave for the slice on show. */
function shownLambda() {
  const job = panes.slice.picture?.job;
  const lambda = job?.op === scan.method ? job.result.lambda : null;
  return lambda == null ? undefined : Number(lambda.toPrecision(4));
}

/** @returns {Control} */
function phaseControl() {
  const param = paramOf(scan.method, "paganin");
  // The energy and the distance outlast a look at the slice without the retrieval.
  const typed = { ...settings().paganin };
  const set = (name, value) => {
    if (value === undefined) delete typed[name];
    else typed[name] = value;
    setParam("paganin", "delta_beta" in typed ? { ...typed } : undefined);
  };
  const options = { step: 0.02, isLogarithmic: true, help: param.help };
  const slider = new Slider("delta_beta", "δ/β", (value) => set("delta_beta", value), options);
  slider.span(...DELTA_BETA_SPAN);
  const off = button("off", "Retrieve no phase", () => set("delta_beta", undefined));
  slider.label.after(off);
  const others = memberParams(param.schema).filter(({ name }) => name !== "delta_beta");
  const fields = paramFields(others, typed, set);
  const update = () => {
    const { paganin } = settings();
    slider.show(paganin?.delta_beta);
    if (!paganin) slider.range.value = slider.range.min;
    off.ariaPressed = String(!paganin);
    for (const field of fields) {
      field.hidden = !paganin;
      field.querySelector("input").placeholder = scan.contents.info[field.dataset.param] ?? "";
    }
  };
  const element = el("div", { id: "phase", "data-param": "paganin" }, slider.element, ...fields);
  return { element, update };
}

/** @returns {Control} */
function lambdaControl() {
  const slider = paramSlider("lambda", "λ", { step: 0.02, isLogarithmic: true });
  const spanAbout = (value) => (value > 0 ? [value / LAMBDA_REACH, value * LAMBDA_REACH] : null);
  return automaticSlider(
    slider,
    "lambda",
    () => settings().lambda ?? shownLambda() ?? "auto",
    spanAbout,
  );
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[number, number, number]} span With its step.
 * @param {() => boolean} [matters]
 * @returns {Control}
 */
function plainSlider(name, label, [least, most, step], matters = () => true) {
  const slider = paramSlider(name, label, { step });
  slider.span(least, most);
  const update = () => {
    slider.show(valueOf(name));
    slider.element.classList.toggle("idle", !matters());
  };
  return { element: slider.element, update };
}

/**
 * @param {string} name
 * @param {string} label
 * @returns {Control}
 */
function choiceControl(name, label) {
  const param = paramOf(scan.method, name);
  const choose = (value) => setParam(name, value);
  const isShort = param.schema.enum.length <= 4;
  const input = isShort
    ? segments(label, param.schema.enum, choose)
    : choiceInput(param, valueOf(name), choose);
  input.ariaLabel = label;
  const element = el(
    "div.field",
    { "data-param": name, title: param.help },
    el("span.name", {}, label),
    input,
  );
  return { element, update: () => input.mark?.(valueOf(name)) };
}

/** @type {Record<string, () => Control>} */
export const FEATURED = {
  center: centerControl,
  tilt_deg: tiltControl,
  filter: () => choiceControl("filter", "Filter"),
  cutoff: () => plainSlider("cutoff", "Cutoff", [0.05, 1, 0.01]),
  lambda: lambdaControl,
  iterations: () => plainSlider("iterations", "Iterations", [1, 500, 1]),
  stripes: () => choiceControl("stripes", "Stripes"),
  stripe_window: () =>
    plainSlider("stripe_window", "Stripe width", [3, 101, 2], () =>
      ["sort", "all"].includes(valueOf("stripes")),
    ),
  paganin: phaseControl,
};
