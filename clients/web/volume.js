// Running the whole volume with the settings of the slice, and the command that does the same.

import { paramOf, paramsFor } from "./catalog.js";
import { COMMAND_LINES } from "./command.js";
import { copyText } from "./widgets/clipboard.js";
import { button, byId, fill, segments } from "./widgets/dom.js";
import { memberParams, paramFields } from "./form.js";
import { panes } from "./layout.js";
import { followScan } from "./live.js";
import { reportFailure } from "./widgets/messages.js";
import { previewPart, shownSlice } from "./position.js";
import { runAndShow } from "./runner.js";
import {
  axisParams,
  changeScan,
  foundCenter,
  hasRays,
  isGrowing,
  leavesAxisOpen,
  onScanChange,
  openAxisParams,
  scan,
  scanParams,
  settings,
} from "./scan.js";
import { isSeries } from "./series.js";
import { asObject, folderOf, sourceName } from "./sources.js";

const STORAGE_MEMBERS = ["dtype", "range", "compression"];
const REFUSED_CONFIDENCE = 0.3;
const DOUBTFUL_CENTER = "The centre is doubtful. Correct it, or switch auto off to accept it.";
const DOUBTFUL_LEAN = "The centre or the lean is doubtful. Type them to accept or correct them.";

/** The output, the rows or slices, and how the output is stored. */
const choices = {};
let builtFor = null;
let program = "curl";
let extent = "volume";

/**
 * @param {string} suffix
 * @returns {{file: string}} A file beside the scan.
 */
function besideScan(suffix) {
  const { array, file } = asObject(scan.contents.source);
  if (array) return { file: array + suffix };
  // The files of a pattern make one scan, which goes by the name of their folder.
  const path = /[*?]/.test(sourceName({ file })) ? folderOf(file) : file;
  return { file: path.replace(/(\.[^./]+)?\/*$/, "") + suffix };
}

const axisIsDoubtful = () => leavesAxisOpen() && foundCenter()?.confidence < REFUSED_CONFIDENCE;

/** @returns {string} The parameter that picks a part of the volume. */
const partName = () => (hasRays() ? "slices" : "rows");

/** @returns {boolean} Whether the output is scaled to integers. */
const takesRange = () => Boolean(choices.dtype?.includes("int"));

/** @returns {any} */
function volumeParams() {
  let output = choices.output ?? besideScan("_rec.h5");
  for (const name of STORAGE_MEMBERS) {
    if (name === "range" && !takesRange()) continue;
    if (output.file && choices[name] && choices[name] !== "none")
      output = { ...output, [name]: choices[name] };
  }
  // The daemon does not question a centre that it is given, so it must find a doubtful one itself.
  const axis = axisIsDoubtful() ? { ...axisParams(null), center: settings().center } : {};
  return scanParams(scan.method, { [partName()]: choices[partName()], output, ...axis });
}

/** @returns {any} Without a slice until the volume's depth is known. */
function sliceParams() {
  const place = hasRays() ? `slice${shownSlice() ?? ""}` : `row${scan.row}`;
  return scanParams(scan.method, { ...previewPart(), output: besideScan(`_${place}.tif`) });
}

/**
 * @param {any} params
 * @returns {any} The same, without the values that were found for this scan.
 */
const withOpenAxis = (params) => scanParams(scan.method, { ...params, ...openAxisParams() });

/** @returns {any} Those of fbp, which alone can follow a scan. */
function followParams() {
  const follow = choices.idle_s == null || { idle_s: choices.idle_s };
  const params = { ...withOpenAxis(volumeParams()), follow };
  return paramsFor("fbp", params);
}

/** @param {HTMLElement} field That of the range. */
function offerWindow(field) {
  const input = field.querySelector("input");
  const take = () => {
    choices.range = panes.slice.histogram.window.map((end) => Number(end.toPrecision(4)));
    input.value = choices.range.join(", ");
    update();
  };
  input.placeholder = "low, high";
  input.after(button("◧", "Take the window of the slice's histogram", take));
}

function buildFields() {
  const output = {
    ...paramOf(scan.method, "output"),
    help: "A path that ends in .h5, .npy, .tif, .ome.zarr, .mrc or /, or @name to keep it in memory.",
  };
  const { properties } = output.schema.anyOf.find((schema) => schema.properties);
  const members = STORAGE_MEMBERS.map((name) => {
    const schema = properties[name];
    return { name, schema, help: schema.description, default: schema.default };
  });
  const parts = ["rows", "slices"].map((name) => paramOf(scan.method, name));
  const follow = paramOf("fbp", "follow").schema.anyOf.find((schema) => schema.properties);
  const idle = memberParams(follow).find(({ name }) => name === "idle_s");
  // A scan that has stopped growing is still the same scan.
  if (!scan.contents || builtFor?.source !== scan.contents.source) {
    for (const { name } of parts) delete choices[name];
    choices.output = scan.contents && besideScan("_rec.h5");
  }
  const fields = paramFields([output, ...parts, ...members, idle], choices, (name, value) => {
    choices[name] = value;
    update();
  });
  fill(byId("volume-fields"), ...fields);
  offerWindow(fieldOf("range"));
  fieldOf("idle_s").querySelector("input").placeholder = "seconds of silence";
  showWhatApplies();
}

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
const fieldOf = (name) => byId("volume-fields").querySelector(`[data-param=${name}]`);

function showWhatApplies() {
  for (const name of ["rows", "slices"]) fieldOf(name).hidden = name !== partName();
  fieldOf("range").hidden = !takesRange();
  fieldOf("range").querySelector("button").disabled = isGrowing();
  fieldOf("idle_s").hidden = !isGrowing();
  byId("run-volume").hidden = isGrowing();
  byId("run-volume").textContent = isSeries() ? "Run the whole series" : "Run the whole volume";
  const mayGrow = scan.contents && asObject(scan.contents.source).file && !isSeries();
  byId("follow").hidden = !isGrowing() && !mayGrow;
  byId("follow").classList.toggle("primary", isGrowing());
}

/** @returns {string} How the volume will differ from the slice on show. */
function caveats() {
  const { lambda, couple_slices, laminography_deg } = settings();
  const solvesRays = hasRays() && paramOf(scan.method, "iterations");
  const choosesLambda = paramOf(scan.method, "lambda") && lambda == null;
  return [
    isGrowing() && "The job keeps the settings that it starts with.",
    axisIsDoubtful() && (laminography_deg === "auto" ? DOUBTFUL_LEAN : DOUBTFUL_CENTER),
    choosesLambda && "λ is chosen anew for the volume. Switch auto off to keep this one.",
    solvesRays && "The slice on show is solved apart from the volume, and may differ a little.",
    couple_slices && !hasRays() && "The slice on show is solved alone, without its neighbours.",
  ]
    .filter(Boolean)
    .join(" ");
}

function update() {
  if (!scan.contents) return;
  if (builtFor !== scan.contents) buildFields();
  builtFor = scan.contents;
  const params = withOpenAxis(extent === "volume" ? volumeParams() : sliceParams());
  const isKnown = extent === "volume" || !hasRays() || shownSlice() != null;
  const job = isGrowing() ? ["fbp", followParams()] : isKnown && [scan.method, params];
  byId("command").textContent = job ? COMMAND_LINES[program](...job) : "";
  byId("copy").disabled = !job;
  showWhatApplies();
  // The end of a long path is out of sight in its field.
  byId("volume-name").textContent = sourceName(volumeParams().output);
  byId("volume-note").textContent = caveats();
}

export function runVolume() {
  if (!scan.contents) return;
  // A few rows may hold only air, so a part of the volume gets the axis that the whole scan gave.
  const isPart = choices[partName()] != null;
  const [op, params] = [scan.method, isPart ? volumeParams() : withOpenAxis(volumeParams())];
  const state = () => JSON.stringify([scan.method, sliceParams()]);
  const atStart = state();
  // Someone who has gone on tuning is not interrupted.
  reportFailure(op, () => runAndShow(op, params, { comesForward: () => state() === atStart }));
}

function follow() {
  changeScan({ method: "fbp" });
  followScan(followParams());
}

export function copyCommand() {
  if (scan.contents) copyText(byId("command").textContent, byId("copy"));
}

export function setUpVolume() {
  buildFields();
  byId("command-choices").append(
    segments("Program", Object.keys(COMMAND_LINES), (choice) => {
      program = choice;
      update();
    }),
    segments("Extent", ["volume", "slice"], (choice) => {
      extent = choice;
      update();
    }),
  );
  byId("run-volume").addEventListener("click", runVolume);
  byId("follow").addEventListener("click", follow);
  byId("copy").addEventListener("click", copyCommand);
  onScanChange(update);
}
