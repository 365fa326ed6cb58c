// Numbers as people read and type them.

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 * @returns {number}
 */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * @param {number} value
 * @param {number} [digits]
 * @returns {string}
 */
export function formatNumber(value, digits = 4) {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e10)) return String(value);
  if (size < 1e-3 || size >= 1e6) return value.toExponential(digits - 1).replace(/\.?0+e/, "e");
  return String(Number(value.toPrecision(digits)));
}

/**
 * @param {string} text
 * @returns {number | undefined} Undefined unless it is one finite number.
 */
export function parseNumber(text) {
  return text.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/**
 * @param {number} bytes
 * @returns {string}
 */
export function formatBytes(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function formatSeconds(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/**
 * @param {number[]} shape
 * @returns {string}
 */
export const formatShape = (shape) => shape.join(" × ");

/**
 * @param {any} value Any JSON value.
 * @returns {string}
 */
export const formatValue = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
