// Picking a file under the data roots.

import { request } from "./api.js";
import { setFirstRoot } from "./command.js";
import { button, byId, el, fill } from "./widgets/dom.js";
import { formatBytes, formatShape } from "./widgets/format.js";
import { inspect, inspectToFollow, openScan } from "./opening.js";
import { showContents } from "./results.js";
import { parseSource } from "./sources.js";

// A folder of TIFFs can hold many thousands.
const MOST_LISTED = 400;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

let folder = { path: "", roots: [], entries: [] };
// Counts the user's moves, so that a late reply to an earlier one is dropped.
let moves = 0;
/** @type {(contents: import("./scan.js").Contents) => void} What the main button does. */
let accept = openScan;

/**
 * @param {string} parent
 * @param {string} name
 * @returns {string}
 */
const join = (parent, name) => `${parent.replace(/\/$/, "")}/${name}`;

/**
 * @param {string} text
 * @param {boolean} [isError]
 */
function say(text, isError = false) {
  byId("file-status").textContent = text;
  byId("file-status").classList.toggle("error", isError);
}

/** @param {string} path */
function pick(path) {
  byId("file-path").value = path;
  byId("file-dataset").value = byId("file-select").value = "";
  byId("file-axis").value = "upright";
}

/** @param {string} path */
async function enter(path) {
  const move = ++moves;
  try {
    const reply = await request("GET", `v1/files?path=${encodeURIComponent(path)}`);
    if (move !== moves) return;
    if (reply.path !== folder.path) {
      byId("file-filter").value = "";
      pick(reply.entries.some(({ name }) => /\.(tiff?|fits?|fts|edf)$|^zarr\.json$/i.test(name)) ? reply.path : "");
    }
    folder = reply;
    say("");
    listPlaces();
    listEntries();
  } catch (error) {
    say(error.message, true);
  }
}

function listPlaces() {
  const root = folder.roots.find((each) => join(folder.path, "").startsWith(join(each, ""))) ?? "";
  const names = folder.path.slice(root.length).split("/").filter(Boolean);
  const roots = folder.roots.map((each) => {
    const place = button(each, "A data root", () => enter(each));
    place.ariaPressed = String(each === root);
    return place;
  });
  const steps = names.map((name, i) =>
    button(`/ ${name}`, "Go to this folder", () =>
      enter(join(root, names.slice(0, i + 1).join("/"))),
    ),
  );
  const after = folder.roots.indexOf(root) + 1;
  fill(byId("file-places"), ...roots.slice(0, after), ...steps, ...roots.slice(after));
}

/**
 * @param {{name: string, type: string, bytes: number, modified: number}} entry
 * @returns {HTMLElement}
 */
function entryRow({ name, type, bytes, modified }) {
  const path = join(folder.path, name);
  const click = (event) => {
    if (type === "folder") return enter(path);
    pick(path);
    for (const row of byId("file-list").children)
      row.ariaPressed = String(row === event.currentTarget);
    // The keyboard counts no clicks, and has no double one.
    if (event.detail !== 1) use(accept);
  };
  return el(
    `button.entry.${type}`,
    { type: "button", click },
    el("span.name", {}, name),
    el("small", {}, type === "folder" ? "" : formatBytes(bytes)),
    el("small", {}, new Date(modified * 1000).toLocaleString("sv").slice(0, 16)),
  );
}

function listEntries() {
  const wanted = byId("file-filter").value.toLowerCase();
  const newestFirst = byId("file-order").value === "newest";
  const entries = folder.entries
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .sort(
      (a, b) =>
        (newestFirst ? b.modified - a.modified : byName(b.type, a.type)) || byName(a.name, b.name),
    );
  const rest = entries.length - MOST_LISTED;
  fill(
    byId("file-list"),
    ...entries.slice(0, MOST_LISTED).map(entryRow),
    rest > 0 && el("p.empty", {}, `And ${rest} more. Type part of a name to find them.`),
    !entries.length &&
      el("p.empty", {}, wanted ? "No name has that in it." : "This folder is empty."),
  );
}

/**
 * @param {typeof accept} action
 * @param {typeof inspect} [look]
 */
async function use(action, look = inspect) {
  const place = parseSource(byId("file-path").value);
  if (!place) return say("Pick a file, or type a path or a pattern such as scan/tomo_*.tif.", true);
  const source = typeof place === "string" ? { array: place } : place;
  for (const member of ["dataset", "select"]) {
    const text = byId(`file-${member}`).value.trim();
    if (text) source[member] = text;
  }
  if (byId("file-axis").value === "horizontal") source.transpose = true;
  const move = ++moves;
  say("Opening…");
  try {
    const contents = await look(source);
    if (move !== moves) return;
    action(contents);
    say("");
    byId("file-dialog").close();
  } catch (error) {
    if (move !== moves) return;
    say(error.message, true);
    const datasets = (error.datasets ?? []).filter(({ shape }) => shape);
    fill(
      byId("datasets"),
      ...datasets.map(({ name, shape }) => el("option", { value: name }, formatShape(shape))),
    );
  }
}

/**
 * @param {string} title
 * @param {string} verb
 * @param {typeof accept} action
 */
function showDialog(title, verb, action) {
  // What was picked for one purpose is no offer for another.
  if (title !== byId("file-title").textContent) pick("");
  accept = action;
  byId("file-title").textContent = byId("file-dialog").ariaLabel = title;
  byId("file-open").textContent = verb;
  byId("file-view").hidden = byId("file-follow").hidden = action !== openScan;
  byId("file-dialog").showModal();
  enter(folder.path);
}

export const showFiles = () => showDialog("Open", "Open as a scan", openScan);

/**
 * @param {string} what
 * @param {typeof accept} onPick
 */
export const pickFile = (what, onPick) => showDialog(`Pick the ${what}`, `Use as ${what}`, onPick);

export async function setUpFiles() {
  byId("open-scan").addEventListener("click", showFiles);
  byId("file-filter").addEventListener("input", listEntries);
  byId("file-order").addEventListener("change", listEntries);
  byId("file-view").addEventListener("click", () => use(showContents));
  byId("file-follow").addEventListener("click", () => use(openScan, inspectToFollow));
  byId("file-dialog").addEventListener("close", () => moves++);
  byId("file-form").addEventListener("submit", (event) => {
    event.preventDefault();
    use(accept);
  });
  await enter("");
  setFirstRoot(folder.roots[0] ?? "");
}
