// The convergence of a solver.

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
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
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
