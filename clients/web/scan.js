// The open scan and its settings. Controls write here; previews and commands follow.

import { paramOf, paramsFor, reconstructions } from "./catalog.js";
import { clamp } from "./format.js";

/**
 * @typedef {import("./sources.js").Source} Source
 * @typedef {{source: Source, info: any, storedShape: number[], warnings: string[]}} Contents
 */

export const scan = {
  /** @type {Contents | null} */
  contents: null,
  method: "fbp",
  row: 0,
  /** @type {Record<string, any>} The parameters that every method takes. */
  shared: {},
  /**
   * @type {Record<string, Record<string, any>>} By method: 20 iterations mean another thing to
   *   each.
   */
  own: {},
  /** @type {{key: string, center: number, confidence: number, tilt: number, warnings: string[]} | null} */
  found: null,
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
  for (const listener of listeners) listener();
}

/** @returns {number} A sinogram has one. */
export const rowCount = () =>
  scan.contents?.info.shape.length === 3 ? scan.contents.info.shape[1] : 1;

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

/** @returns {string | undefined} The rows of the whole volume's slice that holds the chosen row. */
export function previewRows() {
  if (scan.contents.info.shape.length === 2) return undefined;
  const bin = Math.min(binning(), rowCount());
  const first = Math.min(Math.floor(scan.row / bin), Math.floor(rowCount() / bin) - 1) * bin;
  return `${first}:${first + bin}`;
}

/**
 * The centre is sought in the whole scan and not in the row on show, which may hold only air. So
 * it also stays put while the user tries rows, filters and stripe removal.
 * @returns {object} The parameters of find_center.
 */
export function centerSearch() {
  const { stripes, stripe_window, paganin, pixel_size_um, ...others } = scan.shared;
  return paramsFor("find_center", { input: scan.contents.source, ...others, center: "auto" });
}

/** @returns {typeof scan.found} What the search gave, unless the settings have changed since. */
export const foundCenter = () =>
  scan.found?.key === JSON.stringify(centerSearch()) ? scan.found : null;

/** @returns {number | "auto"} "auto" until it has been found. */
export const center = () => scan.shared.center ?? foundCenter()?.center ?? "auto";

/**
 * Nothing is searched for while the user gives the centre, so the tilt that was found last stays.
 * @returns {number | "auto" | undefined} The user's, else the one that was found, unless it is 0.
 */
export function tilt() {
  const found = scan.shared.center == null ? foundCenter() : scan.found;
  return scan.shared.tilt_deg ?? (found?.tilt || undefined);
}

/**
 * @param {string} op
 * @param {object} [more]
 * @returns {any} Its parameters for the present settings.
 */
export const scanParams = (op, more) =>
  paramsFor(op, {
    input: scan.contents.source,
    ...settings(),
    center: center(),
    tilt_deg: tilt(),
    ...more,
  });
