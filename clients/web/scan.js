// The open scan and its settings. Controls write here; previews and commands follow.

import { paramOf, paramsFor, reconstructions } from "./catalog.js";
import { clamp } from "./widgets/format.js";
import { isSeries } from "./series.js";

/**
 * @typedef {import("./sources.js").Source} Source
 * @typedef {{source: Source, info: any, storedShape: number[], warnings: string[]}} Contents
 * @typedef {{key?: string, center?: number, confidence?: number, tilt?: number,
 *   direction?: number, lean?: number, warnings?: string[]}} Found
 * @typedef {{key: string, depth: number, centerRow: number, voxelColumns: number}} Outline
 */

export const scan = {
  /** @type {Contents | null} */
  contents: null,
  method: "fbp",
  row: 0,
  /**
   * Where slices are not rows, the one on show lies so far from the volume's middle. This counts
   * in unbinned columns, so that the slice stays in place when the voxels or the depth change.
   */
  height: 0,
  /** The volume of a time series that is on show. */
  time: 0,
  /** @type {Record<string, any>} The parameters that every method takes. */
  shared: {},
  /**
   * @type {Record<string, Record<string, any>>} By method: 20 iterations mean another thing to
   *   each.
   */
  own: {},
  /** @type {Found | null} */
  found: null,
  /** @type {Outline | null} */
  outline: null,
};

/** These plan a job or cut it up. They are no settings: a dry run leaves the old slice in place. */
export const JOB_SPLITTING = ["slices", "dry_run"];

const listeners = [];

/** @param {() => void} listener */
export function onScanChange(listener) {
  listeners.push(listener);
}

/** @param {Partial<typeof scan>} [changes] */
export function changeScan(changes) {
  Object.assign(scan, changes);
  for (const name of JOB_SPLITTING) delete scan.shared[name];
  scan.row = clamp(Math.round(scan.row) || 0, 0, rowCount() - 1);
  scan.time = Math.max(Math.round(scan.time) || 0, 0);
  for (const listener of listeners) listener();
}

/** @returns {number} A sinogram has one. */
export const rowCount = () =>
  scan.contents?.info.shape.length > 2 ? scan.contents.info.shape.at(-2) : 1;

/** @returns {boolean} Whether the scan is still being written, so that it can only be followed. */
export const isGrowing = () => Boolean(scan.contents?.info.growing);

/** @returns {Record<string, any>} The parameters that the user has set. */
export const settings = () => ({ ...scan.shared, ...scan.own[scan.method] });

/**
 * @param {string} name
 * @param {any} value Undefined restores the default.
 */
export function setParam(name, value) {
  const isShared = reconstructions().every((op) => paramOf(op, name));
  const group = isShared ? scan.shared : (scan.own[scan.method] ??= {});
  if (value === undefined || value === paramOf(scan.method, name).default) delete group[name];
  else group[name] = value;
  changeScan();
}

/** @returns {number} One that is refused counts as 1, and the daemon says why. */
export function binning() {
  const value = scan.shared.binning;
  return Number.isInteger(value) && value > 0 ? value : 1;
}

/** @returns {Record<string, number> | null} What the scan states, with the user's corrections. */
export function cone() {
  const [stated, given] = [scan.contents?.info.cone, scan.shared.cone];
  return given === "none" || !(stated || given) ? null : { ...stated, ...given };
}

/** @returns {boolean} Whether the rays leave their rows, so that the slices are not the rows. */
export function hasRays() {
  const info = scan.contents?.info ?? {};
  const { center_row, laminography_deg, depth, voxel_size_um, vectors } = settings();
  const centerRow = center_row ?? (scan.shared.cone === "none" ? null : info.center_row);
  const leans = laminography_deg ?? info.laminography_deg;
  return Boolean(cone() || leans || depth || voxel_size_um || vectors) || centerRow != null;
}

/** @returns {boolean} `vectors` are the whole geometry, and leave no axis to find or to tune. */
export const hasAxis = () => !settings().vectors;

/**
 * The centre is sought in the whole scan and not in the row on show, which may hold only air. So
 * it also stays put while the user tries rows, filters and stripe removal. The search of a beam
 * with rays is too slow to follow a drag of the tilt, and its centre hardly depends on that.
 * @returns {object} The parameters of find_center. For a series they are those of a dry run of fbp,
 *   which knows the volume to search in.
 */
export function centerSearch() {
  const { stripes, stripe_window, paganin, pixel_size_um, ...others } = scan.shared;
  if (hasRays()) delete others.tilt_deg;
  const search = { input: scan.contents.source, ...others, center: "auto", dry_run: true };
  return paramsFor(isSeries() ? "fbp" : "find_center", search);
}

/** @returns {boolean} Whether the user leaves the centre or the lean to the search. */
export const leavesAxisOpen = () =>
  hasAxis() && (scan.shared.center == null || scan.shared.laminography_deg === "auto");

/** @returns {boolean} Whether the slice needs anything that find_center gives. */
export function needsSearch() {
  const { tilt_deg, direction = "auto" } = scan.shared;
  const lacksMore = hasRays() && (tilt_deg == null || (Boolean(cone()) && direction === "auto"));
  return leavesAxisOpen() || (hasAxis() && lacksMore);
}

/** @returns {Found | null} What the search gave, unless the settings have changed since. */
export const foundCenter = () =>
  scan.found?.key === JSON.stringify(centerSearch()) ? scan.found : null;

/**
 * The user's values, and in place of the others those that were found. A job that gets them all
 * searches for nothing, so it is quick, and the slice and the volume cannot disagree.
 * @param {Found | null} [found] While nothing is searched for, the tilt that was found last stays.
 * @returns {Record<string, any>} The centre is "auto" until it has been found.
 */
export function axisParams(found = needsSearch() ? foundCenter() : { tilt: scan.found?.tilt }) {
  if (!hasAxis()) return { center: null, tilt_deg: null, direction: null, laminography_deg: null };
  const { center, tilt_deg, direction, laminography_deg: lean } = scan.shared;
  // A job that is given the centre looks for a tilt only if it is asked to.
  const openTilt = !found && center != null ? "auto" : undefined;
  return {
    center: center ?? found?.center ?? "auto",
    tilt_deg: tilt_deg ?? (found?.tilt || openTilt),
    direction: (direction ?? "auto") === "auto" ? (found?.direction ?? direction) : direction,
    laminography_deg: lean === "auto" ? (found?.lean ?? lean) : lean,
  };
}

/**
 * What is on auto stays so, because a command or a request may be used again for another scan.
 * @returns {Record<string, any>} The user's values, and none that were found.
 */
export const openAxisParams = () =>
  axisParams(needsSearch() || scan.found?.tilt ? null : undefined);

/** @returns {number | "auto" | null} */
export const center = () => axisParams().center;

/** @returns {number | "auto"} */
export const tilt = () => axisParams().tilt_deg ?? (needsSearch() && !foundCenter() ? "auto" : 0);

/**
 * @param {string} op
 * @param {object} [more]
 * @returns {any} Its parameters for the present settings.
 */
export const scanParams = (op, more) =>
  paramsFor(op, { input: scan.contents.source, ...settings(), ...axisParams(), ...more });
