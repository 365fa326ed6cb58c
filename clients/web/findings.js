// The fields that show what was found in the scan, and those for its flats and darks.

import { paramOf } from "./catalog.js";
import { pickFile } from "./files.js";
import { paramFields } from "./form.js";
import { scan, setParam, settings } from "./scan.js";
import { sourceText } from "./sources.js";
import { button, byId, fill } from "./widgets/dom.js";

const REFERENCES = ["flats", "darks"];

/**
 * What a job found for each parameter, as one would type it, and whether that is a correction.
 * @type {Record<string, (job: import("./api.js").Job) => [any, any]>}
 */
const FINDINGS = {
  angles({ params: { angles } }) {
    if (angles?.stop == null) return ["the scan's own", false];
    return [JSON.stringify({ stop: angles.stop }), angles.stop > 180];
  },
  views: () => [":", false],
  skip_views: ({ result }) => [result.skip_views?.join(", ") || "[]", result.skip_views?.length],
  flux: ({ result: { flux = "none" } }) => [flux, flux !== "none"],
  half_acquisition: ({ result: { half_acquisition = false } }) => Array(2).fill(half_acquisition),
};

export const FOUND_PARAMS = [...Object.keys(FINDINGS), ...REFERENCES];

/** @param {import("./api.js").Job} [job] That of the slice on show. */
export function showFindings(job) {
  for (const input of byId("findings").querySelectorAll("input")) {
    const [value, isCorrection] = job ? FINDINGS[input.name](job) : ["", false];
    input.placeholder = value;
    input.classList.toggle("corrected", Boolean(isCorrection));
  }
}

/**
 * @param {string[]} names
 * @returns {HTMLElement[]}
 */
function fieldsFor(names) {
  const params = names.flatMap((name) => paramOf(scan.method, name) ?? []);
  return paramFields(params, settings(), setParam);
}

/** @param {HTMLElement} field */
function addPicker(field) {
  const [name, input] = [field.dataset.param, field.querySelector("input")];
  const use = ({ source }) => {
    input.value = sourceText(source);
    setParam(name, source);
  };
  if (scan.contents?.info[name]) input.placeholder = `the scan's ${scan.contents.info[name]}`;
  input.after(button("…", `Pick the ${name}`, () => pickFile(name, use)));
}

export function buildFindings() {
  fill(byId("findings"), ...fieldsFor(Object.keys(FINDINGS)));
  fill(byId("references"), ...fieldsFor(REFERENCES));
  for (const field of byId("references").children) addPicker(field);
  showFindings();
}
