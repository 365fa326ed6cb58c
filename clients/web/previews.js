// The slice, the sinogram and the projection, which follow the scan's settings.

import { paramsFor } from "./catalog.js";
import { button, segments } from "./widgets/dom.js";
import { clamp, counted, formatNumber, formatValue } from "./widgets/format.js";
import { Lane } from "./lane.js";
import { enlarge, panes } from "./layout.js";
import { forgetOverlay, wantOverlay } from "./overlay.js";
import { report } from "./widgets/messages.js";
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
  isGrowing,
  leavesAxisOpen,
  needsSearch,
  onScanChange,
  rowCount,
  scan,
  scanParams,
  setParam,
  settings,
} from "./scan.js";
import { asOneScan, hasFourAxes, isSeries, shownTime, storedTime, timePart } from "./series.js";
import { Slider } from "./widgets/slider.js";
import { narrow, sourceName } from "./sources.js";

/** @typedef {import("./pane.js").Picture} Picture */

export const sliceLane = new Lane(panes.slice);
const sinogramLane = new Lane(panes.sinogram);
const projectionLane = new Lane(panes.projection);
const lanes = [sliceLane, sinogramLane, projectionLane];

// The unit of one angle cannot be guessed, which would bring a warning, and it does not matter.
const ONE_FRAME = { minus_log: false, angle_unit: "deg" };
const CONE_LENGTHS = ["source_axis_mm", "source_detector_mm", "pixel_mm"];
const GROWING = "The scan is still being written. Follow it, or press R once it has ended.";

let shownContents = null;
let frame = 0;
let showsRaw = false;
let showsOverlay = false;

const frameSlider = new Slider("frame", "Frame", (value) => stepFrame(Math.round(value) - frame));
const rawChoice = segments("Correction", ["flat", "raw"], (choice) => {
  showsRaw = choice === "raw";
  panes.projection.histogram.automate();
  update();
});
const overlayButton = button(
  "180°",
  "Overlay the first view and the opposite one, mirrored about the axis (M)",
  toggleOverlay,
);
const pinButton = button(
  "Pin to compare",
  "Keep this slice, and compare later ones with it (P)",
  togglePin,
);

/**
 * @param {object} search
 * @param {() => boolean} isObsolete
 * @returns {Promise<import("./api.js").Job>}
 */
async function searchSeries(search, isObsolete) {
  const ofOneVolume = paramsFor("find_center", { ...search, ...asOneScan(0) });
  try {
    return await sliceLane.run("fbp", { ...search, output: sliceLane.array }, isObsolete);
  } catch (error) {
    // A dry run refuses a doubtful centre, and views that are too few for all but a solver.
    if (!error.field || isObsolete()) throw error;
    const job = await sliceLane.run("find_center", ofOneVolume, isObsolete);
    return { ...job, warnings: [error.message, ...job.warnings] };
  }
}

async function findAxis() {
  const search = centerSearch();
  const key = JSON.stringify(search);
  const isObsolete = () => !needsSearch() || key !== JSON.stringify(centerSearch());
  const { result, warnings } = await (isSeries()
    ? searchSeries(search, isObsolete)
    : sliceLane.run("find_center", search, isObsolete));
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
 * @param {number | null} time
 * @returns {string}
 */
function sliceCaption({ op, params, result }, chosen, time) {
  const { center: _, tilt_deg, direction, laminography_deg, cone: given, ...rest } = chosen;
  const { lambda, skip_views, paganin, views_per_volume, volume_step, ...others } = rest;
  const describe = ([name, value]) =>
    `${name} ${value.file || value.array ? sourceName(value) : formatValue(value).slice(0, 40)}`;
  return [
    op,
    time != null && `t ${time} (views ${params.views})`,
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
    paganin && `δ/β ${paganin.delta_beta}`,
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
  const [op, chosen, time] = [scan.method, settings(), isSeries() ? shownTime() : null];
  const plane = await sliceLane.compute(op, scanParams(op, previewPart()));
  const unit = plane.job.result.units?.replace(/^1/, "");
  return { ...plane, unit, caption: sliceCaption(plane.job, chosen, time) };
}

function wantSlice() {
  const place = hasRays() ? scan.height : previewRows();
  sliceLane.want([scan.method, scan.contents.source, settings(), place, timePart()], makeSlice);
}

function wantSinogram() {
  const isJoined = scan.shared.half_acquisition === true;
  // Only joining needs the axis, so a drag of it leaves the daemon to the slice.
  const unaimed = { center: null, tilt_deg: null, direction: null };
  if (scan.shared.laminography_deg === "auto") unaimed.laminography_deg = null;
  const part = { rows: previewRows(), ...asOneScan() };
  const params = scanParams("prepare", { ...part, ...(isJoined ? {} : unaimed) });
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
  const axis = [-0.5, rowCount() - 0.5].map(axisColumn);
  guide(panes.projection, { row: shownRow(), axis: axis.some(Number.isNaN) ? null : axis });
  const { flats, darks, flat_timing } = scan.shared;
  // Only a job tells whether a file with four axes has flats.
  const hasFlats = Boolean(info.flats || flats || panes.slice.picture?.job.params.flats);
  rawChoice.hidden = !hasFlats || showsOverlay;
  frameSlider.element.hidden = showsOverlay;
  if (showsOverlay) return wantOverlay(projectionLane);
  const corrects = hasFlats && !showsRaw;
  const indices = hasFourAxes() ? [storedTime(), frame] : [frame];
  const [index, input] = [indices.join(", "), narrow(source, storedShape, indices, true)];
  const part = hasFourAxes() ? { ...asOneScan(), views: `${frame}:${frame + 1}` } : { input };
  const params = paramsFor("prepare", { ...part, flats, darks, flat_timing, ...ONE_FRAME });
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
}

/** @returns {number} Of four axes, those of one volume. */
const frameCount = () => scan.contents.info.shape[hasFourAxes() ? 1 : 0];

/**
 * @param {import("./pane.js").Pane} pane
 * @param {import("./widgets/viewer.js").Viewer["guide"]} lines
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
    for (const lane of lanes) lane.clear(isGrowing() ? GROWING : undefined);
    forgetOverlay();
    namePinnedScan();
    const { shape } = scan.contents.info;
    frame = frameCount() >> 1;
    frameSlider.span(0, frameCount() - 1);
    panes.projection.tools.hidden = shape.length === 2 || isGrowing();
    panes.slice.tools.hidden = isGrowing();
  }
  if (isGrowing()) return report("centre");
  frameSlider.show(frame);
  report("centre", { warnings: leavesAxisOpen() ? foundCenter()?.warnings : [] });
  // The slice matters most, so it is asked for first.
  wantSlice();
  wantSinogram();
  wantProjection();
}

/** @param {number} steps */
export function stepFrame(steps) {
  if (!scan.contents) return;
  frame = clamp(frame + (steps || 0), 0, frameCount() - 1);
  update();
}

export function toggleOverlay() {
  showsOverlay = !showsOverlay;
  overlayButton.ariaPressed = String(showsOverlay);
  panes.projection.compare("overlay");
  panes.projection.histogram.automate();
  if (showsOverlay) enlarge("projection");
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
  forgetOverlay();
  for (const lane of lanes) lane.refresh();
}

export function setUpPreviews() {
  panes.slice.tools.append(pinButton);
  panes.projection.tools.append(frameSlider.element, rawChoice, overlayButton);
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
  // The slice's job says what the angles and the flats are.
  panes.slice.onOutcome(({ picture }) => picture && wantProjection());
  onScanChange(update);
}
