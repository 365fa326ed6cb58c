// Arithmetic on planes: percentiles, differences and grey values.

/**
 * @typedef {import("../npy.js").Plane} Plane
 * @typedef {[number, number]} Range
 */

const MOST_SAMPLES = 20000;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;
const OPAQUE = 0xff000000;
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
  let squares = 0;
  for (let i = 0; i < values.length; i++) {
    values[i] = a.values[i] - b.values[i];
    squares += values[i] ** 2;
  }
  return { values, width: a.width, height: a.height, rms: Math.sqrt(squares / values.length) };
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
   * @returns {HTMLCanvasElement}
   */
  paint(plane, [low, high]) {
    if ([plane, low, high].every((part, i) => part === this.#painted[i])) return this.canvas;
    this.#painted = [plane, low, high];
    const { values, width, height } = plane;
    if (this.#image?.width !== width || this.#image.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.#image = new ImageData(width, height);
    }
    const pixels = new Uint32Array(this.#image.data.buffer);
    const gain = 255 / (high - low);
    for (let i = 0; i < values.length; i++) {
      const level = (values[i] - low) * gain + 0.5;
      const grey = level < 0 ? 0 : level > 255 ? 255 : level | 0;
      pixels[i] = Number.isFinite(level) ? OPAQUE | (grey * 0x010101) : NOT_FINITE;
    }
    this.canvas.getContext("2d").putImageData(this.#image, 0, 0);
    return this.canvas;
  }
}
