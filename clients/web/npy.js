// Reading a plane from the daemon. The page takes the numbers and not a PNG, so that the window,
// the histogram, differences and the value under the cursor need no further request.

import { request } from "./api.js";

/** @typedef {{values: Float32Array | Int32Array, width: number, height: number}} Plane */

const ELEMENTS = {
  u1: Uint8Array,
  i1: Int8Array,
  u2: Uint16Array,
  i2: Int16Array,
  u4: Uint32Array,
  i4: Int32Array,
  f4: Float32Array,
  c8: Float32Array,
};

/**
 * @param {Float32Array} pairs
 * @returns {Float32Array}
 */
const magnitudes = (pairs) =>
  new Float32Array(pairs.length / 2).map((_, i) => Math.hypot(pairs[2 * i], pairs[2 * i + 1]));

/**
 * @param {ArrayBuffer} bytes
 * @returns {Plane} The last axis runs across, and the others down.
 */
function parsePlane(bytes) {
  const start = 10 + new DataView(bytes).getUint16(8, true);
  const header = new TextDecoder().decode(new Uint8Array(bytes, 10, start - 10));
  const type = header.match(/'descr': *'.(\w+)'/)[1];
  const shape = header.match(/'shape': *\((.*?)\)/)[1].match(/\d+/g) ?? [1];
  const stored = new ELEMENTS[type](bytes, start);
  const values = type === "c8" ? magnitudes(stored) : stored;
  if (values.length === 0) throw new Error("The array is empty, so it has no picture.");
  const width = Number(shape.at(-1));
  return { values, width, height: values.length / width };
}

/**
 * @param {string} array
 * @param {string} [select]
 * @returns {Promise<Plane>}
 */
export async function fetchPlane(array, select = "") {
  const path = `v1/arrays/${encodeURIComponent(array)}/data?select=${encodeURIComponent(select)}`;
  return parsePlane(await request("GET", path, { as: "arrayBuffer" }));
}
