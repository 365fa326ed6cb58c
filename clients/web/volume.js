// Running the whole volume with the settings of the slice, and the command that does the same.

import { paramOf } from "./catalog.js";
import { COMMAND_LINES, copyText } from "./command.js";
import { byId, fill, segments } from "./dom.js";
import { paramFields } from "./form.js";
import { reportFailure } from "./messages.js";
import { runAndShow } from "./runner.js";
import { foundCenter, onScanChange, previewRows, scan, scanParams, settings } from "./scan.js";
import { asObject, folderOf, sourceName } from "./sources.js";

const STORAGE_MEMBERS = ["dtype", "compression"];
const REFUSED_CONFIDENCE = 0.3;

/** The output, the rows, and how the output is stored. */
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

const centerIsDoubtful = () =>
  settings().center == null && foundCenter()?.confidence < REFUSED_CONFIDENCE;

/** @returns {any} */
function volumeParams() {
  let output = choices.output ?? besideScan("_rec.h5");
  for (const name of STORAGE_MEMBERS) {
    if (output.file && choices[name] && choices[name] !== "none")
      output = { ...output, [name]: choices[name] };
  }
  // The daemon does not question a centre that it is given, so it must find a doubtful one itself.
  const axis = centerIsDoubtful() ? { center: null, tilt_deg: settings().tilt_deg } : {};
  return scanParams(scan.method, { rows: choices.rows, output, ...axis });
}

/** @returns {any} */
const sliceParams = () =>
  scanParams(scan.method, { rows: previewRows(), output: besideScan(`_row${scan.row}.tif`) });

function buildFields() {
  const output = {
    ...paramOf(scan.method, "output"),
    help: "A path that ends in .h5, .npy, .tif or /, or @name to keep it in memory.",
  };
  const { properties } = output.schema.anyOf.find((schema) => schema.properties);
  const members = STORAGE_MEMBERS.map((name) => {
    const schema = properties[name];
    return { name, schema, help: schema.description, default: schema.default };
  });
  Object.assign(choices, { output: scan.contents && besideScan("_rec.h5"), rows: undefined });
  const fields = paramFields(
    [output, paramOf(scan.method, "rows"), ...members],
    choices,
    (name, value) => {
      choices[name] = value;
      update();
    },
  );
  fill(byId("volume-fields"), ...fields);
}

/** @returns {string} How the volume will differ from the slice on show. */
function caveats() {
  const { lambda, couple_slices } = settings();
  const choosesLambda = paramOf(scan.method, "lambda") && lambda == null;
  return [
    centerIsDoubtful() && "The centre is doubtful. Correct it, or switch auto off to accept it.",
    choosesLambda && "λ is chosen anew for the volume. Switch auto off to keep this one.",
    couple_slices && "The slice on show is solved alone, without its neighbours.",
  ]
    .filter(Boolean)
    .join(" ");
}

function update() {
  if (!scan.contents) return;
  if (builtFor !== scan.contents) buildFields();
  builtFor = scan.contents;
  const params = extent === "volume" ? volumeParams() : sliceParams();
  byId("command").textContent = COMMAND_LINES[program](scan.method, params);
  byId("copy").disabled = false;
  // The end of a long path is out of sight in its field.
  byId("volume-name").textContent = sourceName(volumeParams().output);
  byId("volume-note").textContent = caveats();
}

export function runVolume() {
  if (!scan.contents) return;
  const [op, params] = [scan.method, volumeParams()];
  const state = () => JSON.stringify([scan.method, sliceParams()]);
  const atStart = state();
  // Someone who has gone on tuning is not interrupted.
  reportFailure(op, () => runAndShow(op, params, { comesForward: () => state() === atStart }));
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
  byId("copy").addEventListener("click", copyCommand);
  onScanChange(update);
}
