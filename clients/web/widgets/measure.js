// The values along a line of a plane, and their statistics in a rectangle.

import { clamp } from "./format.js";
import { valueAt } from "./pixels.js";

/**
 * @typedef {import("../npy.js").Plane} Plane
 * @typedef {import("./viewer.js").Spot} Spot
 * @typedef {{kind: "line" | "region", from: Spot, to: Spot}} Mark
 * @typedef {{x: number, y: number}} Pixel
 */

/**
 * @param {Mark} mark
 * @param {Plane} plane
 * @returns {Pixel[]} A line's ends, or a region's first and last pixel.
 */
export function endsOf({ kind, from, to }, { width, height }) {
  const [a, b] = [from, to].map(({ x, y }) => ({
    x: clamp(Math.floor(x * width), 0, width - 1),
    y: clamp(Math.floor(y * height), 0, height - 1),
  }));
  if (kind === "line") return [a, b];
  return [Math.min, Math.max].map((pick) => ({ x: pick(a.x, b.x), y: pick(a.y, b.y) }));
}

/**
 * @param {Plane} plane
 * @param {Pixel[]} ends
 * @returns {{length: number, values: number[]}} Values in even steps of about a pixel.
 */
export function profile(plane, [a, b]) {
  const length = Math.hypot(b.x - a.x, b.y - a.y);
  const steps = Math.round(length);
  const along = (side, i) => a[side] + ((b[side] - a[side]) * i) / (steps || 1);
  const values = Array.from({ length: steps + 1 }, (_, i) =>
    valueAt(plane, along("x", i), along("y", i)),
  );
  return { length, values };
}

/**
 * @param {Plane} plane
 * @param {Pixel[]} ends
 * @returns {{count: number, mean: number, std: number, min: number, max: number, others: number}}
 *   Those of the finite values, and how many others there are.
 */
export function statistics({ values, width }, [first, last]) {
  let [count, others, mean, squares, min, max] = [0, 0, 0, 0, Infinity, -Infinity];
  for (let y = first.y; y <= last.y; y++) {
    for (let x = first.x; x <= last.x; x++) {
      const value = values[y * width + x];
      if (!Number.isFinite(value)) {
        others++;
        continue;
      }
      // Welford's update keeps a small deviation beside a large mean.
      const excess = value - mean;
      mean += excess / ++count;
      squares += excess * (value - mean);
      if (value < min) min = value;
      if (value > max) max = value;
    }
  }
  if (!count) mean = min = max = NaN;
  return { count, mean, std: Math.sqrt(squares / count), min, max, others };
}
