// The fields that say what the beam is. An empty one shows what the scan states or what was found.

import { paramOf } from "./catalog.js";
import { el, segments } from "./dom.js";
import { memberParams, paramFields } from "./form.js";
import { formatNumber } from "./format.js";
import { outline } from "./position.js";
import { cone, foundCenter, hasAxis, hasRays, scan, setParam } from "./scan.js";

export const BEAM_PARAMS = ["cone", "center_row", "direction", "laminography_deg"];

/** @returns {import("./controls.js").Control} */
export function beamFields() {
  const { info } = scan.contents;
  const coneParam = paramOf(scan.method, "cone");
  // What was typed outlasts a look at the parallel beam.
  const typed = typeof scan.shared.cone === "object" ? { ...scan.shared.cone } : {};
  const useCone = () =>
    setParam("cone", info.cone && !Object.keys(typed).length ? undefined : { ...typed });
  const kinds = segments("Beam", ["parallel", "cone"], (kind) =>
    kind === "cone" ? useCone() : setParam("cone", info.cone ? "none" : undefined),
  );
  const schema = coneParam.schema.anyOf.find((each) => each.properties);
  const lengths = paramFields(memberParams(schema), typed, (name, value) => {
    if (value === undefined) delete typed[name];
    else typed[name] = value;
    useCone();
  });
  const members = el("div", { "data-param": "cone" }, ...lengths);
  const params = BEAM_PARAMS.slice(1).map((name) => paramOf(scan.method, name));
  const [centerRow, direction, lean] = paramFields(params, scan.shared, setParam);
  const note = el("small.note");
  const element = el(
    "div",
    {},
    el("div.field", { title: coneParam.help }, el("span.name", {}, "Beam"), kinds),
    ...[members, centerRow, direction, lean, note],
  );
  const hint = (field, value) => {
    field.querySelector("input").placeholder = value == null ? "" : formatNumber(value, 6);
  };
  const update = () => {
    const found = foundCenter();
    element.hidden = !hasAxis();
    kinds.mark(cone() ? "cone" : "parallel");
    members.hidden = !cone();
    centerRow.hidden = !hasRays();
    direction.hidden = !hasRays() && scan.shared.direction == null;
    for (const field of lengths) hint(field, { rise_mm: 0, ...info.cone }[field.dataset.param]);
    hint(centerRow, outline()?.centerRow);
    hint(direction, found?.direction);
    direction.querySelector("input").classList.toggle("corrected", found?.direction < 0);
    hint(lean, info.laminography_deg ?? 0);
    note.hidden = scan.shared.laminography_deg !== "auto" || !found;
    note.textContent = `the lean was found at ${found?.lean}°`;
  };
  return { element, update };
}
