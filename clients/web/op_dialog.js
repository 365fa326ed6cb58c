// Running any op, from a form made of its description.

import { ops, paramOf, paramsFor } from "./catalog.js";
import { COMMAND_LINES } from "./command.js";
import { copyText } from "./widgets/clipboard.js";
import { button, byId, el, fill } from "./widgets/dom.js";
import { blameField, paramFields } from "./form.js";
import { largePane, panes } from "./layout.js";
import { report } from "./widgets/messages.js";
import { sliceLane } from "./previews.js";
import { shownResult } from "./results.js";
import { runAndShow } from "./runner.js";
import { scan, scanParams } from "./scan.js";
import { SWEEP, sweepParams } from "./sweep.js";

/** @type {Record<string, Record<string, any>>} What was typed, by op. */
const typed = {};
/** @type {Record<string, any>} */
let values = {};

/**
 * @param {string} op
 * @returns {object} The open scan for ops on scans, else the picture on show.
 */
function suggestions(op) {
  if (op === SWEEP && scan.contents) return sweepParams();
  if (paramOf(op, "flats") && scan.contents) return scanParams(op, { output: op });
  const slice = panes.slice.picture && sliceLane.array;
  const input = largePane() === panes.result ? (shownResult() ?? slice) : (slice ?? shownResult());
  return paramsFor(op, { input, output: op });
}

function buildForm() {
  const op = ops.get(byId("op").value);
  values = { ...suggestions(op.name), ...typed[op.name] };
  byId("op-summary").textContent = `${op.summary} Gives: ${op.gives}`;
  byId("op-error").textContent = "";
  const onChange = (name, value) => {
    values[name] = value;
    if (name !== "input") (typed[op.name] ??= {})[name] = value;
  };
  fill(byId("op-fields"), ...paramFields(op.params, values, onChange));
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const op = byId("op").value;
  let isAccepted = false;
  const onAccepted = () => {
    isAccepted = true;
    byId("op-dialog").close();
  };
  try {
    await runAndShow(op, paramsFor(op, values), { onAccepted });
  } catch (error) {
    if (isAccepted || !byId("op-dialog").open) return report(op, { error, isDismissable: true });
    byId("op-error").textContent = error.message;
    blameField(byId("op-fields"), error.field);
  }
}

export function showOpDialog() {
  buildForm();
  byId("op-dialog").showModal();
}

export function setUpOpDialog() {
  fill(byId("op"), ...[...ops.keys()].sort().map((name) => el("option", {}, name)));
  if (ops.has("denoise_tv")) byId("op").value = "denoise_tv";
  for (const [program, lineOf] of Object.entries(COMMAND_LINES)) {
    const copy = button(`Copy ${program}`, "Copy the equivalent command", () =>
      copyText(lineOf(byId("op").value, values), copy),
    );
    byId("op-copies").append(copy);
  }
  byId("op").addEventListener("change", buildForm);
  byId("op-form").addEventListener("submit", submit);
  byId("open-op").addEventListener("click", showOpDialog);
}
