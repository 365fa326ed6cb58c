// Fields for an op's parameters, made from their descriptions in /v1/ops. The daemon is the judge
// of what is typed: text that cannot be read goes to it as it is, and its refusal is shown.

import { el } from "./dom.js";
import { formatValue, parseNumber } from "./format.js";
import { parseSource, sourceText } from "./sources.js";

/**
 * @typedef {import("./api.js").Param} Param
 * @typedef {(value: any) => void} OnChange
 */

/**
 * @param {Param} param
 * @returns {boolean} Whether a string stands for the name of an array.
 */
export const namesArrays = (param) =>
  ["source", "source_or_number", "sink", "angles"].includes(param.type);

/**
 * @param {Param} param
 * @param {string} text
 * @returns {any}
 */
function parseValue(param, text) {
  if (!text) return undefined;
  if (param.schema.type === "string") return text;
  if (param.type === "source" || param.type === "sink") return parseSource(text);
  const number = parseNumber(text);
  if (number !== undefined) return param.type === "list_or_auto" ? [number] : number;
  for (const json of [text, `[${text}]`]) {
    try {
      const value = JSON.parse(json);
      // An overflowing number would travel as null, which means the default.
      if (value !== Infinity && value !== -Infinity) return value;
      break;
    } catch {
      // The next reading may fit.
    }
  }
  return namesArrays(param) ? parseSource(text) : text;
}

/**
 * @param {Param} param
 * @param {any} value
 * @param {OnChange} onChange
 * @returns {HTMLElement}
 */
function textInput(param, value, onChange) {
  const hint = namesArrays(param)
    ? param.type === "angles"
      ? "list or path"
      : "path or @array"
    : "";
  const input = el("input", {
    name: param.name,
    placeholder: param.default == null ? hint : formatValue(param.default),
    list: namesArrays(param) && "array-names",
    required: param.required,
    spellcheck: "false",
    autocomplete: "off",
    change: () => onChange(parseValue(param, input.value.trim())),
  });
  if (value != null) input.value = namesArrays(param) ? sourceText(value) : formatValue(value);
  return input;
}

/**
 * @param {Param} param
 * @param {any} value
 * @param {OnChange} onChange
 * @returns {HTMLSelectElement}
 */
export function choiceInput(param, value, onChange) {
  const choices = param.schema.enum ?? [true, false];
  const options = param.default == null ? [undefined, ...choices] : choices;
  const select = el(
    "select",
    { name: param.name, change: () => onChange(options[select.selectedIndex]) },
    ...options.map((option) => el("option", {}, String(option ?? "default"))),
  );
  select.selectedIndex = options.indexOf(value ?? param.default ?? undefined);
  return select;
}

/**
 * @param {any} object The schema of an object.
 * @returns {Param[]}
 */
export const memberParams = (object) =>
  Object.entries(object.properties).map(([name, schema]) => {
    return { name, schema, type: schema.type, help: schema.description, default: schema.default };
  });

/**
 * @param {Param} param
 * @param {any} value
 * @param {OnChange} onChange
 * @returns {HTMLElement}
 */
function memberFields(param, value, onChange) {
  const members = { ...value };
  const fields = paramFields(memberParams(param.schema), members, (name, member) => {
    if (member === undefined) delete members[name];
    else members[name] = member;
    onChange(Object.keys(members).length ? { ...members } : undefined);
  });
  const legend = el("legend", { title: param.help }, param.name);
  return el("fieldset.members", { "data-param": param.name }, legend, ...fields);
}

/**
 * @param {Param[]} params
 * @param {Record<string, any>} values
 * @param {(name: string, value: any) => void} onChange Gets undefined for a field left empty.
 * @returns {HTMLElement[]}
 */
export function paramFields(params, values, onChange) {
  return params.map((param) => {
    const given = [param, values[param.name], (value) => onChange(param.name, value)];
    if (param.schema.properties) return memberFields(...given);
    const hasChoices = param.schema.enum || param.schema.type === "boolean";
    return el(
      "label.field",
      { "data-param": param.name, title: param.help },
      el("span.name", {}, param.name),
      hasChoices ? choiceInput(...given) : textInput(...given),
      el("small.help", {}, param.help),
    );
  });
}

/**
 * Marks the field at fault, and no other.
 * @param {Element} form
 * @param {string | null} [name]
 */
export function blameField(form, name) {
  for (const field of form.querySelectorAll("[data-param]")) {
    const isAtFault = field.dataset.param === name?.split(".")[0];
    field.classList.toggle("at-fault", isAtFault);
    if (!isAtFault) continue;
    field.closest("details")?.setAttribute("open", "");
    field.scrollIntoView({ block: "nearest" });
  }
}
