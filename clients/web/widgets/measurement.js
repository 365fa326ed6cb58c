// The card on a picture that gives the profile of its line, or the statistics of its region.

import { copyText } from "./clipboard.js";
import { button, el, fill } from "./dom.js";
import { formatNumber } from "./format.js";
import { endsOf, profile, statistics } from "./measure.js";
import { profilePlot } from "./plot.js";

/**
 * @typedef {import("../npy.js").Plane} Plane
 * @typedef {import("./measure.js").Mark} Mark
 * @typedef {{title: string, body: Element, table: any[][]}} Reading
 */

const COLUMNS = ["count", "mean", "std", "min", "max"];

/**
 * @param {Mark} mark
 * @param {Plane[]} planes
 * @returns {Reading}
 */
function readLine(mark, planes) {
  const profiles = planes.map((plane) => profile(plane, endsOf(mark, plane)));
  const [a, b] = endsOf(mark, planes.at(-1));
  const rows = profiles.flatMap(({ length, values }, i) =>
    values.map((value, step) => [
      ...(planes.length > 1 ? ["AB"[i]] : []),
      (step * length) / (values.length - 1 || 1),
      value,
    ]),
  );
  return {
    title: `x ${a.x} y ${a.y} to x ${b.x} y ${b.y}`,
    body: profilePlot(profiles),
    table: [[...(planes.length > 1 ? ["picture"] : []), "pixels", "value"], ...rows],
  };
}

/**
 * @param {Mark} mark
 * @param {Plane[]} planes
 * @returns {Reading}
 */
function readRegion(mark, planes) {
  const found = planes.map((plane) => statistics(plane, endsOf(mark, plane)));
  const [first, last] = endsOf(mark, planes.at(-1));
  const table = COLUMNS.map((name) => [name, ...found.map((each) => each[name])]);
  if (found.some(({ others }) => others)) {
    table.push(["not finite", ...found.map(({ others }) => others)]);
  }
  if (planes.length > 1) table.unshift(["", "A", "B"]);
  const cell = (value) =>
    typeof value === "number" ? el("td", {}, formatNumber(value, 5)) : el("th", {}, value);
  return {
    title: `y ${first.y}:${last.y + 1} x ${first.x}:${last.x + 1}`,
    body: el("table", {}, ...table.map((row) => el("tr", {}, ...row.map(cell)))),
    table,
  };
}

export class Measurement {
  #title = el("span.name");
  #body = el("div");
  /** @type {any[][]} */
  #table = [];

  /** @param {() => void} onClose */
  constructor(onClose) {
    const copy = button("Copy", "Copy the numbers, with tabs between them", () =>
      copyText(this.#table.map((row) => `${row.join("\t")}\n`).join(""), copy),
    );
    const header = el("header", {}, this.#title, copy, button("×", "Remove the mark", onClose));
    this.element = el("div.measurement", { hidden: true }, header, this.#body);
  }

  /**
   * @param {Mark | null} mark
   * @param {Plane[]} planes
   */
  show(mark, planes) {
    this.element.hidden = !mark || !planes.length;
    if (this.element.hidden) return;
    const { title, body, table } = (mark.kind === "line" ? readLine : readRegion)(mark, planes);
    this.#title.textContent = title;
    this.#table = table;
    fill(this.#body, body);
  }
}
