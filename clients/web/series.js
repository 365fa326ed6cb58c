// The arithmetic of a time series: how many volumes it has, and which views make the one on show.

import { scan } from "./scan.js";
import { narrow } from "./sources.js";

export const SERIES_PARAMS = ["views_per_volume", "volume_step"];

/** @returns {boolean} */
export const hasFourAxes = () => scan.contents?.info.shape.length === 4;

/** @returns {boolean} */
export const isSeries = () => hasFourAxes() || scan.shared.views_per_volume != null;

/** @returns {number} The projections of the whole scan, without flats and darks. */
export function viewCount() {
  const { shape, projections } = scan.contents.info;
  return hasFourAxes() ? shape[0] * shape[1] : (projections ?? shape[0]);
}

/**
 * @typedef {{first: number, stride: number, count: number}} Views
 * @returns {Views | null} Those that `views` picks, or null if that is for the daemon to refuse.
 */
function pickedViews() {
  const parts = String(scan.shared.views ?? ":").split(":");
  const [start, stop, stride = 1] = parts.map((text) => (text.trim() ? Number(text) : undefined));
  const isWhole = [start ?? 0, stop ?? 0, stride].every(Number.isInteger);
  if (parts.length < 2 || parts.length > 3 || !isWhole || stride < 1) return null;
  const total = viewCount();
  const place = (index) => (index < 0 ? Math.max(index + total, 0) : Math.min(index, total));
  const first = place(start ?? 0);
  return { first, stride, count: Math.ceil((place(stop ?? total) - first) / stride) };
}

/** @returns {{each: number, step: number, volumes: number} | null} Null without a valid series. */
function division() {
  const picked = scan.contents && isSeries() && pickedViews();
  if (!picked) return null;
  const each = scan.shared.views_per_volume ?? scan.contents.info.shape[1];
  const step = scan.shared.volume_step ?? each;
  const isValid = [each, step].every((n) => Number.isInteger(n) && n > 0) && each <= picked.count;
  return isValid ? { each, step, volumes: Math.floor((picked.count - each) / step) + 1 } : null;
}

/** @returns {number} 0 without a valid series. */
export const volumeCount = () => division()?.volumes ?? 0;

/** @returns {number} */
export const shownTime = () => Math.max(Math.min(scan.time, volumeCount() - 1), 0);

/**
 * @param {number} [time]
 * @returns {Views} Those of one volume, counted through the whole scan.
 */
export function viewsOf(time = shownTime()) {
  const picked = pickedViews() ?? { first: 0, stride: 1, count: viewCount() };
  const { each = picked.count, step = 0 } = division() ?? {};
  return { ...picked, first: picked.first + time * step * picked.stride, count: each };
}

/**
 * @param {number} [time]
 * @returns {{views?: string, views_per_volume?: number}} What narrows a job to one volume.
 */
export function timePart(time) {
  if (!division()) return {};
  const { first, stride, count } = viewsOf(time);
  const views = `${first}:${first + (count - 1) * stride + 1}${stride > 1 ? `:${stride}` : ""}`;
  return { views, views_per_volume: count };
}

/**
 * @param {number} [time]
 * @returns {number} The index along the first of four axes at which a volume starts.
 */
export const storedTime = (time) => Math.floor(viewsOf(time).first / scan.contents.info.shape[1]);

/**
 * @param {number} [time]
 * @returns {object} What gives one volume's views to an op that knows no series.
 */
export function asOneScan(time) {
  if (!hasFourAxes()) return timePart(time);
  const input = narrow(scan.contents.source, scan.contents.storedShape, [storedTime(time)]);
  // These count the views through all volumes, so they do not fit one.
  return { input, views: null, skip_views: null, shifts: null };
}
