// Arithmetic on planes: percentiles, differences, mirror images and grey values.

import { clamp } from "./format.js";

/**
 * @typedef {import("../npy.js").Plane} Plane
 * @typedef {[number, number]} Range
 */

const MOST_SAMPLES = 20000;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;
const OPAQUE = 0xff000000;
const GREY = 0x010101;
/** Red and cyan, which add up to grey. */
export const TINTS = [0x000001, 0x010100];
const NOT_FINITE = 0xffd040ff; // magenta, so that it is not taken for air

/**
 * Finite values in rising order. A fixed stride could fall in step with the columns.
 * @param {Plane} plane
 * @returns {Float32Array}
 */
export function sortedSample({ values }) {
  const sample = new Float32Array(Math.min(values.length, MOST_SAMPLES));
  const takesAll = sample.length === values.length;
  let count = 0;
  for (let i = 0; i < sample.length; i++) {
    const value = values[takesAll ? i : Math.floor(((i * GOLDEN_RATIO) % 1) * values.length)];
    if (Number.isFinite(value)) sample[count++] = value;
  }
  return sample.subarray(0, count).sort();
}

/**
 * @param {Float32Array} sample
 * @param {number} tail The share left out at each end.
 * @returns {Range}
 */
export function centralRange(sample, tail) {
  const skipped = Math.floor(sample.length * tail);
  const low = sample[skipped] ?? 0;
  const high = sample.at(-1 - skipped) ?? 0;
  if (low < high) return [low, high];
  return tail > 0 ? centralRange(sample, 0) : [low, low + (Math.abs(low) || 1)];
}

/**
 * @param {Plane} a
 * @param {Plane} b Of the same shape.
 * @returns {Plane & {rms: number}}
 */
export function difference(a, b) {
  const values = new Float32Array(a.values.length);
  let [squares, count] = [0, 0];
  for (let i = 0; i < values.length; i++) {
    values[i] = a.values[i] - b.values[i];
    if (!Number.isFinite(values[i])) continue;
    squares += values[i] ** 2;
    count++;
  }
  return { values, width: a.width, height: a.height, rms: Math.sqrt(squares / count) };
}

/**
 * @param {Plane} plane
 * @param {number} x
 * @param {number} y
 * @returns {number} Interpolated between the pixels' middles; NaN beyond the plane's edge.
 */
export function valueAt({ values, width, height }, x, y) {
  if (!(x >= -0.5 && x <= width - 0.5 && y >= -0.5 && y <= height - 0.5)) return NaN;
  const column = clamp(x, 0, width - 1);
  const row = clamp(y, 0, height - 1);
  const at = Math.floor(row) * width + Math.floor(column);
  const right = column % 1;
  const down = row % 1;
  // A neighbour without weight is not read, since it may be absent or not finite.
  const upper = right ? values[at] + right * (values[at + 1] - values[at]) : values[at];
  if (!down) return upper;
  const below = at + width;
  const lower = right ? values[below] + right * (values[below + 1] - values[below]) : values[below];
  return upper + down * (lower - upper);
}

/**
 * @param {Plane} plane
 * @param {{top: number, slope: number, pitch: number}} axis Its column in row 0, the columns that
 *   it moves in each row, and how many columns a row is high.
 * @returns {Plane}
 */
export function mirrored(plane, { top, slope, pitch }) {
  const { width, height } = plane;
  const values = new Float32Array(width * height);
  const tangent = slope / pitch;
  const gain = 2 / (1 + tangent ** 2);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const across = gain * (x - top - slope * y);
      values[y * width + x] = valueAt(plane, x - across, y + (across * tangent) / pitch);
    }
  }
  return { values, width, height };
}

/**
 * @param {Plane[]} planes Of one shape.
 * @returns {Plane}
 */
export function sideBySide(planes) {
  const { width, height } = planes[0];
  const values = new Float32Array(planes.length * width * height);
  planes.forEach((plane, i) => {
    for (let y = 0; y < height; y++) {
      const row = plane.values.subarray(y * width, (y + 1) * width);
      values.set(row, (y * planes.length + i) * width);
    }
  });
  return { values, width: planes.length * width, height };
}

/** A plane's grey values, painted again only when it or the window has changed. */
export class Bitmap {
  canvas = document.createElement("canvas");
  #painted = [];
  /** @type {ImageData | null} */
  #image = null;

  /**
   * @param {Plane} plane
   * @param {Range} window
   * @param {number} [tint]
   * @returns {HTMLCanvasElement}
   */
  paint(plane, [low, high], tint = GREY) {
    if ([plane, low, high, tint].every((part, i) => part === this.#painted[i])) return this.canvas;
    this.#painted = [plane, low, high, tint];
    const { values, width, height } = plane;
    if (this.#image?.width !== width || this.#image.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.#image = new ImageData(width, height);
    }
    const pixels = new Uint32Array(this.#image.data.buffer);
    const gap = tint === GREY ? NOT_FINITE : OPAQUE;
    const gain = 255 / (high - low);
    for (let i = 0; i < values.length; i++) {
      const level = (values[i] - low) * gain + 0.5;
      const grey = level < 0 ? 0 : level > 255 ? 255 : level | 0;
      pixels[i] = Number.isFinite(level) ? OPAQUE | (grey * tint) : gap;
    }
    this.canvas.getContext("2d").putImageData(this.#image, 0, 0);
    return this.canvas;
  }
}
