// Sources and sinks: typed as a path, as @name or as JSON, and narrowed to one plane.

/**
 * @typedef {string | {array?: string, file?: string, dataset?: string, select?: string,
 *   transpose?: boolean}} Source
 */

/**
 * @param {string} text
 * @returns {Source | undefined}
 */
export function parseSource(text) {
  if (!text) return undefined;
  if (text.startsWith("@")) return text.slice(1);
  try {
    if (text.startsWith("{")) return JSON.parse(text);
  } catch {
    // Then it is a file with an odd name, and the daemon says whether there is one.
  }
  return { file: text };
}

/**
 * @param {Source} source
 * @returns {string} What `parseSource` reads back.
 */
export function sourceText(source) {
  if (typeof source === "string") return `@${source}`;
  return source.file && Object.keys(source).length === 1 ? source.file : JSON.stringify(source);
}

/**
 * @param {Source} source
 * @returns {Exclude<Source, string>}
 */
export const asObject = (source) => (typeof source === "string" ? { array: source } : source);

/**
 * @param {Source} source
 * @returns {string} Short, for a label.
 */
export function sourceName(source) {
  const { array, file, select } = asObject(source);
  const name = array ? `@${array}` : String(file).replace(/\/+$/, "").split("/").pop();
  return select ? `${name}[${select}]` : name;
}

/**
 * @param {string} path
 * @returns {string}
 */
export const folderOf = (path) => path.replace(/\/*[^/]*\/*$/, "");

/**
 * @param {string} part A slice such as "-10::2".
 * @param {number} length
 * @param {number} index
 */
function indexWithin(part, length, index) {
  const [startText, , stepText] = part.split(":").map((text) => text.trim());
  const step = Number(stepText || 1);
  let start = startText ? Number(startText) : step > 0 ? 0 : length - 1;
  if (start < 0) start = Math.max(start + length, 0);
  return Math.min(start, length - 1) + index * step;
}

/**
 * @param {Source} source
 * @param {number[]} storedShape The shape without its selection.
 * @returns {string[]} The selection, with a part for each stored axis.
 */
function partsOf(source, storedShape) {
  const parts = (asObject(source).select ?? "").split(",").map((part) => part.trim());
  if (!parts.at(-1)) parts.pop();
  if (!parts.includes("...")) parts.push("...");
  parts.splice(parts.indexOf("..."), 1, ...Array(storedShape.length - parts.length + 1).fill(":"));
  return parts;
}

/**
 * @param {Source} source
 * @param {number[]} storedShape The shape without its selection.
 * @returns {number[]} The step along each of the selection's axes.
 */
export const stepsOf = (source, storedShape) =>
  partsOf(source, storedShape)
    .filter((part) => part.includes(":"))
    .map((part) => Number(part.split(":")[2]) || 1);

/**
 * Picks indices within what a source selects already.
 * @param {Source} source
 * @param {number[]} storedShape The shape without that selection.
 * @param {(number | null)[]} indices For the selection's axes; null keeps an axis.
 * @param {boolean} [keepsAxes] Whether a picked axis stays, with a length of 1.
 * @returns {Source}
 */
export function narrow(source, storedShape, indices, keepsAxes = false) {
  let axis = 0;
  const narrowed = partsOf(source, storedShape).map((part, storedAxis) => {
    const index = part.includes(":") ? indices[axis++] : null;
    if (index == null) return part;
    const stored = indexWithin(part, storedShape[storedAxis], index);
    return keepsAxes ? `${stored}:${stored + 1}` : stored;
  });
  return { ...asObject(source), select: narrowed.join(",") };
}

/**
 * @param {any} output A sink.
 * @returns {Source}
 */
export function outputAsSource(output) {
  if (typeof output === "string") return output;
  return output.dataset ? { file: output.file, dataset: output.dataset } : { file: output.file };
}
