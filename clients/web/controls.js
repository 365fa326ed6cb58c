// The controls of the reconstruction. The few that are tuned by eye get sliders, where the method
// has them, and all its other parameters get generated fields.

import { BEAM_PARAMS, beamFields } from "./beam_fields.js";
import { ops, paramOf, reconstructions } from "./catalog.js";
import { byId, fill, segments } from "./widgets/dom.js";
import { buildFindings, FOUND_PARAMS, showFindings } from "./findings.js";
import { blameField, paramFields } from "./form.js";
import { panes } from "./layout.js";
import { convergencePlot } from "./widgets/plot.js";
import {
  center,
  changeScan,
  hasAxis,
  JOB_SPLITTING,
  onScanChange,
  rowCount,
  scan,
  setParam,
  settings,
  tilt,
} from "./scan.js";
import { SERIES_PARAMS } from "./series.js";
import { FEATURED, rowControl, sliceControl, timeControl } from "./sliders.js";

/** @typedef {{element: HTMLElement, update: () => void}} Control */

const SET_ELSEWHERE = ["input", "output", "rows", "follow", ...BEAM_PARAMS, ...JOB_SPLITTING];

/** @type {Control[]} */
let controls = [];
let builtFor = [];

function build() {
  const featured = Object.keys(FEATURED).filter((name) => paramOf(scan.method, name));
  const series = SERIES_PARAMS.flatMap((name) => paramOf(scan.method, name) ?? []);
  const placed = [...featured, ...FOUND_PARAMS, ...SERIES_PARAMS, ...SET_ELSEWHERE];
  const others = ops.get(scan.method).params.filter(({ name }) => !placed.includes(name));
  controls = [rowControl(), sliceControl(), timeControl()];
  controls.push(...featured.map((name) => FEATURED[name]()));
  fill(byId("featured"), ...controls.map((control) => control.element));
  if (scan.contents) controls.push(beamFields());
  fill(byId("beam"), scan.contents && controls.at(-1).element);
  fill(byId("other-fields"), ...paramFields(others, settings(), setParam));
  fill(byId("series"), ...paramFields(series, settings(), setParam));
  buildFindings();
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
  panes.slice.onOutcome(({ picture, error }) => {
    blameField(byId("tuning"), error?.field);
    showFindings(picture?.job);
    if (picture?.job.op !== scan.method) return;
    fill(byId("slice-plot"), convergencePlot(picture.job.result));
    update();
  });
}
