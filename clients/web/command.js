// A job as a line for a POSIX shell.

import { usesToken } from "./api.js";
import { paramOf } from "./catalog.js";
import { namesArrays } from "./form.js";
import { formatValue } from "./widgets/format.js";
import { asObject } from "./sources.js";

const LONGEST_WAIT_S = 86400;
let firstRoot = "";

/** @param {string} path Where the daemon's relative paths start. */
export function setFirstRoot(path) {
  firstRoot = path.replace(/\/$/, "");
}

/**
 * @param {string} word
 * @returns {string}
 */
const quote = (word) =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** @returns {string} The daemon's address as this browser reaches it. */
const server = () => new URL(".", location.href).href.replace(/\/$/, "");

/**
 * tomo starts relative paths at its own folder.
 * @param {object} params
 * @returns {any}
 */
const withAbsolutePaths = (params) =>
  JSON.parse(JSON.stringify(params), (name, value) =>
    name === "file" && /^[^/]/.test(value) ? `${firstRoot}/${value}` : value,
  );

/**
 * @param {string} op
 * @param {object} params
 * @returns {[string, any][]} Without defaults.
 */
const given = (op, params) =>
  Object.entries(params).filter(
    ([name, value]) => value != null && value !== paramOf(op, name)?.default,
  );

/**
 * @param {string} op
 * @param {object} params
 * @returns {string}
 */
function curlLine(op, params) {
  return [
    "curl -sS --fail-with-body",
    usesToken() && '-H "Authorization: Bearer $TOMOD_TOKEN"',
    quote(`${server()}/v1/ops/${op}?wait=${LONGEST_WAIT_S}`),
    `-d ${quote(JSON.stringify(Object.fromEntries(given(op, params))))}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {any} value A source, a sink, or angles.
 * @param {string[]} flags The members that have flags of their own.
 * @returns {string[]} A path or @name and those flags; JSON if other members are set.
 */
function placeWords(value, flags) {
  const { array, file, ...members } = asObject(value);
  const set = Object.entries(members).filter(([, member]) => member != null && member !== false);
  if (!(array || file) || set.some(([name]) => !flags.includes(name)))
    return [JSON.stringify(value)];
  const options = set.flatMap(([name, member]) =>
    member === true ? [`--${name}`] : [`--${name}`, member],
  );
  return [array ? `@${array}` : file, ...options];
}

/**
 * @param {string} op
 * @param {any} params
 * @returns {string} tomo reads $TOMOD_TOKEN by itself.
 */
function tomoLine(op, params) {
  const { input, output, ...others } = withAbsolutePaths(params);
  const words = ["tomo", op];
  if (input) words.push(...placeWords(input, ["dataset", "select"]));
  if (output) words.push("-o", ...placeWords(output, ["overwrite", "dtype", "compression"]));
  for (const [name, value] of given(op, others)) {
    const isPlace = namesArrays(paramOf(op, name));
    words.push(`--${name}`, isPlace ? placeWords(value, [])[0] : formatValue(value));
  }
  return [...words, "--server", server()].map((word) => quote(String(word))).join(" ");
}

/** @type {Record<string, (op: string, params: object) => string>} */
export const COMMAND_LINES = { curl: curlLine, tomo: tomoLine };
