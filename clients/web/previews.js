// The slice, the sinogram and the projection, which follow the scan's settings.

import { paramOf, paramsFor } from "./catalog.js";
import { button, segments } from "./dom.js";
import { clamp, counted, formatNumber, formatValue } from "./format.js";
import { Lane } from "./lane.js";
import { panes } from "./layout.js";
import { report } from "./messages.js";
import {
  axisOffset,
  chooseRow,
  outline,
  outlineOf,
  outlineQuery,
  previewPart,
  previewRows,
  shownRow,
} from "./position.js";
import {
  binning,
  center,
  centerSearch,
  changeScan,
  cone,
  foundCenter,
  hasRays,
  leavesAxisOpen,
  needsSearch,
  onScanChange,
  rowCount,
  scan,
  scanParams,
  setParam,
  settings,
} from "./scan.js";
import { Slider } from "./slider.js";
import { narrow, sourceName } from "./sources.js";

/** @typedef {import("./pane.js").Picture} Picture */

export const sliceLane = new Lane(panes.slice);
const sinogramLane = new Lane(panes.sinogram);
const projectionLane = new Lane(panes.projection);
const lanes = [sliceLane, sinogramLane, projectionLane];

// The unit of one angle cannot be guessed, which would bring a warning, and it does not matter.
const ONE_FRAME = { minus_log: false, angle_unit: "deg" };
const CONE_LENGTHS = ["source_axis_mm", "source_detector_mm", "pixel_mm"];

let shownContents = null;
let frame = 0;
let showsRaw = false;

const frameSlider = new Slider("frame", "Frame", (value) => stepFrame(Math.round(value) - frame));
const rawChoice = segments("Correction", ["flat", "raw"], (choice) => {
  showsRaw = choice === "raw";
  panes.projection.histogram.automate();
  update();
});
const pinButton = button(
  "Pin to compare",
  "Keep this slice, and compare later ones with it (P)",
  togglePin,
);

async function findAxis() {
  const search = centerSearch();
  const key = JSON.stringify(search);
  const isObsolete = () => !needsSearch() || key !== JSON.stringify(centerSearch());
  const { result, warnings } = await sliceLane.run("find_center", search, isObsolete);
  const { center: column, confidence, direction, laminography_deg: lean } = result;
  // A tilt that the search was given is no finding.
  const tilt = search.tilt_deg == null ? result.tilt_deg : scan.found?.tilt;
  changeScan({ found: { key, center: column, confidence, tilt, direction, lean, warnings } });
}

async function findOutline() {
  const query = outlineQuery();
  const key = JSON.stringify(query);
  const isObsolete = () => key !== JSON.stringify(outlineQuery());
  // A dry run writes nothing. The scratch array's name keeps it out of the list of jobs.
  const job = await sliceLane.run("fbp", { ...query, output: sliceLane.array }, isObsolete);
  changeScan({ outline: outlineOf(key, job) });
}

/**
 * @param {import("./api.js").Job} job
 * @param {object} chosen What the user set.
 * @returns {string}
 */
function sliceCaption({ op, params, result }, chosen) {
  const { center: _, tilt_deg, direction, laminography_deg, cone: given, ...rest } = chosen;
  const { lambda, skip_views, ...others } = rest;
  const describe = ([name, value]) =>
    `${name} ${value.file || value.array ? sourceName(value) : formatValue(value).slice(0, 40)}`;
  return [
    op,
    params.slices ? `slice ${params.slices}` : rowsCaption(params.rows),
    !params.vectors && `centre ${result.center}`,
    result.tilt_deg && `tilt ${formatNumber(result.tilt_deg)}°`,
    result.direction < 0 && "direction -1",
    result.laminography_deg && `lean ${formatNumber(result.laminography_deg)}°`,
    given &&
      (given === "none"
        ? "parallel"
        : `cone ${Object.values(params.cone ?? given).join(" / ")} mm`),
    result.half_acquisition && !chosen.half_acquisition && "halves joined",
    result.flux && result.flux !== "none" && !chosen.flux && `flux by ${result.flux}`,
    result.skip_views?.length && `${counted(result.skip_views.length, "view")} left out`,
    result.lambda != null && `λ ${formatNumber(result.lambda, 3)}`,
    ...Object.entries(others).map(describe),
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {string} rows
 * @returns {string}
 */
function rowsCaption(rows) {
  const [first, end] = rows.split(":").map(Number);
  if (!end) return "";
  return end - first === 1 ? `row ${first}` : `rows ${first} to ${end - 1}`;
}

/** @returns {Promise<Picture>} */
async function makeSlice() {
  // The settings may change during either wait, so they are read when nothing is missing.
  for (;;) {
    if (hasRays() && !outline()) await findOutline();
    else if (needsSearch() && !foundCenter()) await findAxis();
    else break;
  }
  const [op, chosen] = [scan.method, settings()];
  const plane = await sliceLane.compute(op, scanParams(op, previewPart()));
  const unit = plane.job.result.units?.replace(/^1/, "");
  return { ...plane, unit, caption: sliceCaption(plane.job, chosen) };
}

function wantSlice() {
  const place = hasRays() ? scan.height : previewRows();
  sliceLane.want([scan.method, scan.contents.source, settings(), place], makeSlice);
}

function wantSinogram() {
  const isJoined = scan.shared.half_acquisition === true;
  // Only joining needs the axis, so a drag of it leaves the daemon to the slice.
  const unaimed = { center: null, tilt_deg: null, direction: null };
  if (scan.shared.laminography_deg === "auto") unaimed.laminography_deg = null;
  const params = scanParams("prepare", { rows: previewRows(), ...(isJoined ? {} : unaimed) });
  // While a cone is being typed in, the slice alone says what it lacks.
  if (CONE_LENGTHS.some((name) => cone() && !cone()[name])) delete params.cone;
  sinogramLane.want(params, async () => {
    const plane = await sinogramLane.compute("prepare", params);
    return { ...plane, caption: rowsCaption(plane.job.params.rows) || "line integrals" };
  });
  const column = (axisColumn(shownRow()) - (binning() - 1) / 2) / binning();
  guide(panes.sinogram, { axis: isJoined || Number.isNaN(column) ? null : [column, column] });
}

/**
 * @param {number} row
 * @returns {number} Where the axis crosses it; NaN while that is not known.
 */
const axisColumn = (row) => Number(center() ?? NaN) + axisOffset(row);

function wantProjection() {
  const { source, storedShape, info } = scan.contents;
  if (info.shape.length === 2) return projectionLane.clear("This file is one sinogram.");
  const { flats, darks, flat_timing } = scan.shared;
  const hasFlats = Boolean(info.flats || flats);
  const corrects = hasFlats && !showsRaw;
  const [index, input] = [frame, narrow(source, storedShape, [frame], true)];
  const params = paramsFor("prepare", { input, flats, darks, flat_timing, ...ONE_FRAME });
  projectionLane.want([params, corrects], async () => {
    try {
      if (corrects) {
        const plane = await projectionLane.compute("prepare", params);
        return { ...plane, caption: `frame ${index} · transmission` };
      }
    } catch (error) {
      // The frame may itself be a flat or a dark. Faults of the scan show in the sinogram.
      if (["cancelled", "unreachable"].includes(error.code)) throw error;
    }
    return {
      ...(await projectionLane.compute("copy", { input })),
      caption: `frame ${index} · raw`,
    };
  });
  rawChoice.hidden = !hasFlats;
  const axis = [-0.5, rowCount() - 0.5].map(axisColumn);
  guide(panes.projection, { row: shownRow(), axis: axis.some(Number.isNaN) ? null : axis });
}

/**
 * @param {import("./pane.js").Pane} pane
 * @param {import("./viewer.js").Viewer["guide"]} lines
 */
function guide({ viewer }, lines) {
  if (JSON.stringify(lines) === JSON.stringify(viewer.guide)) return;
  viewer.guide = lines;
  viewer.draw();
}

/** A pinned slice outlasts its scan, so that two scans can be compared. */
function namePinnedScan() {
  const { pinned } = panes.slice;
  if (!pinned?.job) return;
  const caption = `${sourceName(pinned.job.params.input)} · ${pinned.caption}`;
  panes.slice.pin({ ...pinned, caption, job: undefined });
}

function update() {
  if (!scan.contents) return;
  if (scan.contents !== shownContents) {
    shownContents = scan.contents;
    for (const lane of lanes) lane.clear();
    namePinnedScan();
    const { shape } = scan.contents.info;
    frame = shape[0] >> 1;
    frameSlider.span(0, shape[0] - 1);
    panes.projection.tools.hidden = shape.length === 2;
    panes.slice.tools.hidden = false;
  }
  frameSlider.show(frame);
  report("centre", { warnings: leavesAxisOpen() ? foundCenter()?.warnings : [] });
  // Jobs run in turn. The slice matters most, but a solver would keep the others waiting.
  const wishes = [wantSlice, wantSinogram, wantProjection];
  if (paramOf(scan.method, "iterations")) wishes.reverse();
  for (const wish of wishes) wish();
}

/** @param {number} steps */
export function stepFrame(steps) {
  if (!scan.contents) return;
  frame = clamp(frame + (steps || 0), 0, scan.contents.info.shape[0] - 1);
  update();
}

export function togglePin() {
  const { picture, pinned } = panes.slice;
  panes.slice.pin(pinned ? null : picture);
  pinButton.ariaPressed = String(Boolean(panes.slice.pinned));
  pinButton.textContent = panes.slice.pinned ? "Unpin" : "Pin to compare";
}

export function refreshPreviews() {
  scan.found = { tilt: scan.found?.tilt };
  scan.outline = null;
  for (const lane of lanes) lane.refresh();
}

export function setUpPreviews() {
  panes.slice.tools.append(pinButton);
  panes.projection.tools.append(frameSlider.element, rawChoice);
  panes.slice.tools.hidden = panes.projection.tools.hidden = true;
  panes.projection.viewer.canvas.title = "Shift-click to choose the row";
  panes.projection.viewer.onPick = ({ y }) => chooseRow(Math.floor(y * rowCount()));
  panes.sinogram.viewer.alwaysStretches = true;
  panes.sinogram.viewer.canvas.title = "Shift-click to put the centre there";
  panes.sinogram.viewer.onPick = ({ x }) => {
    if (scan.shared.half_acquisition) return;
    const column = x * panes.sinogram.picture.width * binning() - 0.5;
    setParam("center", Math.round(column - axisOffset(shownRow())));
  };
  onScanChange(update);
}
