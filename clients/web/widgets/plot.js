// Small plots: the convergence of a solver, and the values along a line.

import { el } from "./dom.js";
import { formatNumber } from "./format.js";

const BOX = { left: 50, right: 274, top: 8, bottom: 70 };

/**
 * @param {string} tag
 * @param {object} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

/**
 * @param {any} result A job's, or the `solve` of one that runs.
 * @returns {HTMLElement | null} Null if it has no history.
 */
export function convergencePlot(result) {
  const history = result?.history?.filter(Number.isFinite);
  if (!history?.length) return null;
  const least = history.reduce((a, b) => Math.min(a, b));
  const most = history.reduce((a, b) => Math.max(a, b));
  const scaled = least > 0 ? Math.log : Number;
  const { left, right, top, bottom } = BOX;
  const points = history.map((value, i) => {
    const height = (scaled(value) - scaled(least)) / (scaled(most) - scaled(least) || 1);
    return `${left + ((right - left) * i) / (history.length - 1 || 1)},${bottom - (bottom - top) * height}`;
  });
  const outcome = result.converged ? "converged" : "not converged";
  const ending = result.number ? `solve ${result.number}` : outcome;
  return el(
    "figure.plot",
    {},
    svg(
      "svg",
      { viewBox: "0 0 280 86", role: "img", "aria-label": "The objective after each iteration" },
      svg("path", { class: "axes", d: `M${left} ${top}V${bottom}H${right}` }),
      svg("polygon", { points: [`${left},${bottom}`, ...points, `${right},${bottom}`].join(" ") }),
      svg("polyline", { points: points.join(" ") }),
      label(left - 5, top + 5, "end", formatNumber(most, 3)),
      label(left - 5, bottom, "end", formatNumber(least, 3)),
      label(left, 83, "start", least > 0 ? "objective, log" : "objective"),
      label(right, 83, "end", `${result.iterations} iterations`),
      label(right, top + 5, "end", ending),
    ),
  );
}

/**
 * @param {{length: number, values: number[]}[]} profiles One, or those of A and B.
 * @returns {HTMLElement}
 */
export function profilePlot(profiles) {
  const finite = profiles.flatMap(({ values }) => values.filter(Number.isFinite));
  const least = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? NaN);
  const most = finite.reduce((a, b) => Math.max(a, b), least);
  const { left, right, top, bottom } = BOX;
  const curves = profiles.map(({ values }, which) => {
    // A value that is not finite leaves a gap.
    const steps = values.map((value, i) => {
      if (!Number.isFinite(value)) return "";
      const x = left + ((right - left) * i) / (values.length - 1 || 1);
      const y = bottom - ((bottom - top) * (value - least)) / (most - least || 1);
      return `${Number.isFinite(values[i - 1]) ? "L" : "M"}${x} ${y}`;
    });
    const isReference = which < profiles.length - 1;
    return svg("path", { class: isReference ? "curve former" : "curve", d: steps.join("") });
  });
  return el(
    "figure.plot",
    {},
    svg(
      "svg",
      { viewBox: "0 0 280 86", role: "img", "aria-label": "The values along the line" },
      svg("path", { class: "axes", d: `M${left} ${top}V${bottom}H${right}` }),
      ...curves,
      label(left - 5, top + 5, "end", formatNumber(most, 3)),
      label(left - 5, bottom, "end", formatNumber(least, 3)),
      label(left, 83, "start", profiles.length > 1 ? "A red, B blue" : "0"),
      label(right, 83, "end", `${formatNumber(profiles.at(-1).length)} pixels`),
    ),
  );
}
