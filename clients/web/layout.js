// The panes, which of them is the large one, and what a drag on them does.

import { byId, segments } from "./widgets/dom.js";
import { Pane } from "./pane.js";
import { Viewer } from "./widgets/viewer.js";

export const panes = {
  slice: new Pane("slice", "Slice", "Open a scan to see its slice here."),
  result: new Pane("result", "Result", "Run the whole volume, or view a file or an array."),
  projection: new Pane("projection", "Projection", "No scan is open."),
  sinogram: new Pane("sinogram", "Sinogram", "No scan is open."),
  live: new Pane("live", "Live", "Open a scan that is being written, and follow it."),
};

const tabs = segments("Large picture", Object.keys(panes), enlarge);
const tools = segments("A drag on a picture", ["pan", "line", "region"], chooseTool);
let large = panes.slice;

/** @returns {Pane} */
export const largePane = () => large;

/**
 * The slice takes the place of a small pane that grows, so it stays in sight.
 * @param {string} name
 */
export function enlarge(name) {
  large = panes[name];
  const slots = { projection: "upper", sinogram: "lower" };
  slots.slice = slots[name];
  slots[name] = "large";
  for (const pane of Object.values(panes)) {
    const slot = byId(slots[pane.name] ?? "offstage");
    if (pane.element.parentNode !== slot) slot.append(pane.element);
  }
  tabs.mark(name);
}

/** @param {"pan" | "line" | "region"} tool */
export function chooseTool(tool) {
  Viewer.tool = tool;
  tools.mark(tool);
}

export function setUpLayout() {
  [...tabs.children].forEach((tab, i) => (tab.title = `Key ${i + 1}`));
  tools.title = "What a drag does: pan (H), a line's profile (L), or a region's statistics (B)";
  byId("views").append(tabs);
  byId("drag-tools").append(tools);
  for (const pane of Object.values(panes)) {
    pane.heading.title = "Enlarge";
    pane.heading.addEventListener("click", () => enlarge(pane.name));
  }
  enlarge("slice");
}
