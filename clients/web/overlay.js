// The first view against the mirrored opposite one. They agree where the axis is right.

import { paramsFor } from "./catalog.js";
import { panes } from "./layout.js";
import { axisOffset, rowPitch } from "./position.js";
import { center, scan } from "./scan.js";
import { asOneScan, hasFourAxes, viewCount, viewsOf } from "./series.js";
import { formatNumber } from "./widgets/format.js";
import { mirrored } from "./widgets/pixels.js";

/**
 * @typedef {import("./lane.js").Lane} Lane
 * @typedef {import("./pane.js").Picture} Picture
 */

const UNITS_IN_A_TURN = {
  deg: 360,
  rad: 2 * Math.PI,
  mdeg: 360e3,
  mrad: 2e3 * Math.PI,
  urad: 2e6 * Math.PI,
  turn: 1,
  arcmin: 360 * 60,
  arcsec: 360 * 3600,
  gon: 400,
};
const FARTHEST_FROM_OPPOSITE_DEG = 12;

/** @type {{key: string, views: Picture[]} | null} Kept, so that moving the axis needs no job. */
let pair = null;

export function forgetOverlay() {
  pair = null;
}

/**
 * @param {Lane} lane
 * @param {any} params Those that a job on the scan has settled on.
 * @param {number} count
 * @returns {Promise<number[]>} The angle of each view in degrees.
 */
async function readAngles(lane, { angles, angle_unit }, count) {
  const inDegrees = (list) =>
    Array.from(list, (angle) => (angle * 360) / UNITS_IN_A_TURN[angle_unit ?? "deg"]);
  const even = (start, span, steps) =>
    Array.from({ length: count }, (_, i) => start + (i * span) / (steps || 1));
  if (Array.isArray(angles)) return inDegrees(angles);
  if (angles?.stop != null) {
    const { start = 0, stop, endpoint } = angles;
    return inDegrees(even(start, stop - start, endpoint ? count - 1 : count));
  }
  if (angles) {
    const { values } = await lane.compute("copy", { input: angles });
    // A list that also has the angles of flats and darks cannot be matched with the views.
    if (values.length === count) return inDegrees(values);
  }
  const stated = scan.contents.info.angles;
  return stated ? even(stated.min, stated.max - stated.min, count - 1) : even(0, 180, count);
}

/** @returns {{params: any, first: number, count: number, total: number}} It picks the pair. */
function pairQuery() {
  const { source, info } = scan.contents;
  const { flats, darks, flat_timing, angle_unit } = scan.shared;
  // The slice's job may have found that a scan without angles is a full turn.
  const found = panes.slice.picture?.job.params.angles;
  const angles = scan.shared.angles ?? (found?.stop != null && !hasFourAxes() ? found : null);
  const given = { input: source, flats, darks, flat_timing, angles, angle_unit, ...asOneScan() };
  const params = paramsFor("prepare", { ...given, minus_log: false, skip_views: [] });
  if (hasFourAxes()) return { params, first: 0, count: info.shape[1], total: info.shape[1] };
  const { first, stride, count } = viewsOf();
  return { params, first, count: (count - 1) * stride + 1, total: viewCount() };
}

/**
 * @param {Lane} lane
 * @param {ReturnType<typeof pairQuery>} query
 * @returns {Promise<Picture[]>}
 */
async function readPair(lane, { params, first, count, total }) {
  const read = (view) => lane.compute("prepare", { ...params, views: `${view}:${view + 1}` });
  const front = await read(first);
  const degrees = await readAngles(lane, front.job.params, total);
  const miss = (view) => Math.abs((Math.abs(degrees[view] - degrees[first]) % 360) - 180);
  let opposite = first;
  for (let view = first; view < first + count; view++) {
    // Of several turns, the first is taken, since the sample has changed least by then.
    if (miss(view) < miss(opposite) - 1e-3) opposite = view;
  }
  if (!(miss(opposite) <= FARTHEST_FROM_OPPOSITE_DEG)) {
    throw new Error(`No view is within ${FARTHEST_FROM_OPPOSITE_DEG}° of the opposite side.`);
  }
  const name = (view) => `view ${view} · ${formatNumber(degrees[view])}°`;
  return [
    { ...front, caption: name(first) },
    { ...(await read(opposite)), caption: name(opposite) },
  ];
}

/** @param {Lane} lane */
export function wantOverlay(lane) {
  const query = pairQuery();
  const key = JSON.stringify(query);
  const isKnown = typeof center() === "number";
  const column = isKnown ? center() : (scan.contents.info.shape.at(-1) - 1) / 2;
  const axis = {
    top: column + axisOffset(0),
    slope: axisOffset(1) - axisOffset(0),
    pitch: rowPitch(),
  };
  lane.want([key, axis, isKnown], async () => {
    if (pair?.key !== key) pair = { key, views: await readPair(lane, query) };
    const [front, back] = pair.views;
    const caption = `${back.caption} · mirrored about ${isKnown ? column : "the middle"}`;
    return { ...mirrored(back, axis), caption, reference: front };
  });
}
