// The controls of the reconstruction. The few that are tuned by eye get sliders, where the method
// has them, and all its other parameters get generated fields.

import { BEAM_PARAMS, beamFields } from "./beam_fields.js";
import { ops, paramOf, reconstructions } from "./catalog.js";
import { button, byId, el, fill, segments } from "./dom.js";
import { blameField, choiceInput, paramFields } from "./form.js";
import { panes } from "./layout.js";
import { convergencePlot } from "./plot.js";
import { chooseSlice, outline, shownSlice } from "./position.js";
import {
  center,
  changeScan,
  foundCenter,
  hasAxis,
  hasRays,
  JOB_SPLITTING,
  onScanChange,
  rowCount,
  scan,
  setParam,
  settings,
  tilt,
} from "./scan.js";
import { Slider } from "./slider.js";
import { sweepCenter } from "./sweep.js";

/** @typedef {{element: HTMLElement, update: () => void}} Control */

const CENTER_REACH = 24;
const TILT_REACH = 2;
const LAMBDA_REACH = 100;
const SET_ELSEWHERE = ["input", "output", "rows", ...BEAM_PARAMS, ...JOB_SPLITTING];

/** @type {Control[]} */
let controls = [];
let builtFor = [];
/** @type {number | undefined} What "auto" gave for the slice on show. */
let shownLambda;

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
function rowControl() {
  const help = "The detector row that the slice is made of (↑ ↓)";
  const onInput = (row) => changeScan({ row: typeof row === "number" ? row : scan.row });
  const slider = new Slider("rows", "Row", onInput, { help });
  slider.span(0, rowCount() - 1);
  const update = () => {
    slider.element.hidden = rowCount() === 1 || hasRays();
    slider.show(scan.row);
  };
  return { element: slider.element, update };
}

/** @returns {Control} */
function sliceControl() {
  const help = "The slice of the whole volume (↑ ↓)";
  const slider = new Slider("slices", "Slice", chooseSlice, { help });
  const count = el("small");
  slider.label.after(count);
  const update = () => {
    const volume = outline();
    slider.element.hidden = !hasRays() || (volume?.depth ?? rowCount()) === 1;
    slider.range.disabled = slider.box.disabled = !volume;
    if (volume) slider.span(0, volume.depth - 1);
    slider.show(shownSlice());
    count.textContent = volume ? `0 to ${volume.depth - 1}` : "";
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

/** @returns {Control} */
function lambdaControl() {
  const slider = paramSlider("lambda", "λ", { step: 0.02, isLogarithmic: true });
  const spanAbout = (value) => (value > 0 ? [value / LAMBDA_REACH, value * LAMBDA_REACH] : null);
  return automaticSlider(
    slider,
    "lambda",
    () => settings().lambda ?? shownLambda ?? "auto",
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
  const isShort = param.schema.enum.length <= 3;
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
const FEATURED = {
  center: centerControl,
  tilt_deg: tiltControl,
  filter: () => choiceControl("filter", "Filter"),
  cutoff: () => plainSlider("cutoff", "Cutoff", [0.05, 1, 0.01]),
  lambda: lambdaControl,
  iterations: () => plainSlider("iterations", "Iterations", [1, 500, 1]),
  stripes: () => choiceControl("stripes", "Stripes"),
  stripe_window: () =>
    plainSlider("stripe_window", "Stripe width", [3, 101, 2], () => valueOf("stripes") !== "none"),
};

/**
 * What a job found for each parameter, as one would type it, and whether that is a correction.
 * @type {Record<string, (job: import("./api.js").Job) => [any, any]>}
 */
const FINDINGS = {
  angles({ params: { angles } }) {
    if (angles?.stop == null) return ["the scan's own", false];
    return [JSON.stringify({ stop: angles.stop }), angles.stop > 180];
  },
  views: () => [":", false],
  skip_views: ({ result }) => [result.skip_views?.join(", ") || "[]", result.skip_views?.length],
  flux: ({ result: { flux = "none" } }) => [flux, flux !== "none"],
  half_acquisition: ({ result: { half_acquisition = false } }) => Array(2).fill(half_acquisition),
};

/** @param {import("./api.js").Job} [job] That of the slice on show. */
function showFindings(job) {
  for (const input of byId("findings").querySelectorAll("input")) {
    const [value, isCorrection] = job ? FINDINGS[input.name](job) : ["", false];
    input.placeholder = value;
    input.classList.toggle("corrected", Boolean(isCorrection));
  }
}

function build() {
  const featured = Object.keys(FEATURED).filter((name) => paramOf(scan.method, name));
  const found = Object.keys(FINDINGS).flatMap((name) => paramOf(scan.method, name) ?? []);
  const placed = [...featured, ...Object.keys(FINDINGS), ...SET_ELSEWHERE];
  const others = ops.get(scan.method).params.filter(({ name }) => !placed.includes(name));
  shownLambda = undefined;
  controls = [rowControl(), sliceControl(), ...featured.map((name) => FEATURED[name]())];
  fill(byId("featured"), ...controls.map((control) => control.element));
  if (scan.contents) controls.push(beamFields());
  fill(byId("beam"), scan.contents && controls.at(-1).element);
  fill(byId("other-fields"), ...paramFields(others, settings(), setParam));
  fill(byId("findings"), ...paramFields(found, settings(), setParam));
  showFindings();
  fill(byId("slice-plot"));
  controls.push({
    update() {
      const count = others.filter(({ name }) => name in settings()).length;
      byId("other-count").textContent = count ? `${count} set` : "";
    },
  });
}

/** @param {number} columns */
export function nudgeCenter(columns) {
  if (!scan.contents || typeof center() !== "number") return;
  setParam("center", Number((center() + columns).toFixed(2)));
}

/** @param {number} degrees */
export function nudgeTilt(degrees) {
  if (rowCount() === 1 || !hasAxis() || typeof tilt() !== "number") return;
  setParam("tilt_deg", Number((tilt() + degrees).toFixed(3)));
}

export function setUpControls() {
  const methods = segments("Method", reconstructions(), (method) => changeScan({ method }));
  for (const each of methods.children) each.title = ops.get(each.value).summary;
  byId("methods").append(methods);
  const update = () => {
    if (builtFor[0] !== scan.contents || builtFor[1] !== scan.method) build();
    builtFor = [scan.contents, scan.method];
    methods.mark(scan.method);
    byId("settings").disabled = !scan.contents;
    if (scan.contents) for (const control of controls) control.update();
  };
  onScanChange(update);
  update();
  byId("reset").addEventListener("click", () => {
    builtFor = [];
    changeScan({ shared: {}, own: {} });
  });
  panes.slice.onOutcome = ({ picture, error }) => {
    blameField(byId("tuning"), error?.field);
    showFindings(picture?.job);
    if (picture?.job.op !== scan.method) return;
    const { lambda } = picture.job.result;
    shownLambda = lambda == null ? undefined : Number(lambda.toPrecision(4));
    fill(byId("slice-plot"), convergencePlot(picture.job.result));
    update();
  };
}
