// Which slice is on show, and where the detector sees it. With a parallel beam the user chooses a
// row. With rays that leave their rows, the user chooses one of the volume's slices.

import { paramsFor } from "./catalog.js";
import { clamp } from "./widgets/format.js";
import {
  axisParams,
  binning,
  changeScan,
  cone,
  hasAxis,
  hasRays,
  rowCount,
  scan,
  tilt,
} from "./scan.js";
import { timePart } from "./series.js";
import { stepsOf } from "./sources.js";

/** @typedef {import("./scan.js").Outline} Outline */

const DEGREE = Math.PI / 180;

/**
 * Only the daemon knows how far a helix travels. What is tuned by eye does not change the answer,
 * so it is left out or fixed. The checks are left to the job that makes the slice.
 * @returns {object} The parameters of a dry run of fbp, which gives the volume's outline.
 */
export function outlineQuery() {
  const { stripes, stripe_window, paganin, zingers, ...others } = scan.shared;
  const { source, info } = scan.contents;
  const center = (info.shape.at(-1) - 1) / 2;
  const axis = { center, tilt_deg: 0, direction: 1, laminography_deg: 0 };
  const unchecked = { mask: false, half_acquisition: false, dry_run: true };
  return paramsFor("fbp", { input: source, views: ":", ...others, ...axis, ...unchecked });
}

/**
 * @param {string} key
 * @param {import("./api.js").Job} job The dry run.
 * @returns {Outline}
 */
export function outlineOf(key, { params, result }) {
  const { cone: beam, pixel_size_um: given, voxel_size_um: voxel } = params;
  const pixel = [
    given,
    beam && (1000 * beam.pixel_mm * beam.source_axis_mm) / beam.source_detector_mm,
    scan.contents.info.pixel_size_um,
  ].find(Number.isFinite);
  return {
    key,
    depth: result.shape.at(-3) ?? 1,
    centerRow: params.center_row ?? (rowCount() - 1) / 2,
    voxelColumns: voxel && pixel ? voxel / pixel : params.binning,
  };
}

/** @returns {Outline | null} Null for a parallel beam, and until the daemon has answered. */
export function outline() {
  if (!hasRays()) return null;
  if (hasAxis()) return scan.outline?.key === JSON.stringify(outlineQuery()) ? scan.outline : null;
  const depth = scan.shared.depth ?? Math.max(Math.floor(rowCount() / binning()), 1);
  return { key: "", depth, centerRow: (rowCount() - 1) / 2, voxelColumns: 1 };
}

/**
 * @param {number} height
 * @param {Outline} volume
 * @returns {number}
 */
export const sliceAt = (height, { depth, voxelColumns }) =>
  clamp(Math.floor(height / voxelColumns + depth / 2), 0, depth - 1);

/**
 * @param {number} slice
 * @param {Outline} volume
 * @returns {number}
 */
const heightOf = (slice, { depth, voxelColumns }) => (slice + 0.5 - depth / 2) * voxelColumns;

/** @returns {number | undefined} */
export const shownSlice = () => (outline() ? sliceAt(scan.height, outline()) : undefined);

/** @param {number} slice */
export function chooseSlice(slice) {
  const volume = outline();
  if (!volume || !Number.isFinite(slice)) return changeScan();
  changeScan({ height: heightOf(clamp(Math.round(slice), 0, volume.depth - 1), volume) });
}

/** @param {number} steps */
export function stepSlice(steps) {
  if (hasRays()) chooseSlice(shownSlice() + steps);
  else changeScan({ row: scan.row + steps });
}

/** @returns {number} How many columns a row is high. */
export function rowPitch() {
  const steps = stepsOf(scan.contents.source, scan.contents.storedShape);
  return steps.length > 2 ? Math.abs(steps.at(-2) / steps.at(-1)) : 1;
}

/** @returns {number} How far up the axis the next row looks. */
function heightOfARow() {
  const lean = Number(axisParams().laminography_deg ?? scan.contents.info.laminography_deg) || 0;
  return rowPitch() / Math.cos(lean * DEGREE);
}

/** @returns {boolean} On a helix, every slice passes every row. */
const rowFollowsSlice = () => Boolean(outline()) && hasAxis() && !cone()?.rise_mm;

/** @returns {number} That of the sinogram. If it can, it sees the slice on show on the axis. */
export function shownRow() {
  if (!rowFollowsSlice()) return scan.row;
  const row = outline().centerRow + heightOf(shownSlice(), outline()) / heightOfARow();
  return clamp(Math.ceil(row - 0.5), 0, rowCount() - 1);
}

/** @param {number} row */
export function chooseRow(row) {
  const height = rowFollowsSlice() ? (row - outline().centerRow) * heightOfARow() : scan.height;
  changeScan({ row, height });
}

/**
 * @param {number} row
 * @returns {number} The columns from the centre to where the tilted axis crosses the row.
 */
export function axisOffset(row) {
  const pivot = outline()?.centerRow ?? (rowCount() - 1) / 2;
  return Math.tan((Number(tilt()) || 0) * DEGREE) * (row - pivot) * rowPitch();
}

/** @returns {string | undefined} The rows that are binned with the one on show. */
export function previewRows() {
  if (scan.contents.info.shape.length === 2) return undefined;
  const bin = Math.min(binning(), rowCount());
  const first = Math.min(Math.floor(shownRow() / bin), Math.floor(rowCount() / bin) - 1) * bin;
  return `${first}:${first + bin}`;
}

/** @returns {{rows?: string, slices?: string, views?: string}} What picks the slice on show. */
export const previewPart = () => ({
  ...(hasRays() ? { slices: shownSlice()?.toString() } : { rows: previewRows() }),
  ...timePart(),
});
