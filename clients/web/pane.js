// A picture with what belongs to it: its caption, whether it is up to date, its histogram, the
// value under the cursor, what is measured on it, and a second picture to compare it with.

import { button, el, fill, segments } from "./widgets/dom.js";
import { formatNumber, formatSeconds, formatShape } from "./widgets/format.js";
import { Histogram } from "./widgets/histogram.js";
import { Measurement } from "./widgets/measurement.js";
import { report } from "./widgets/messages.js";
import { difference } from "./widgets/pixels.js";
import { Viewer } from "./widgets/viewer.js";

/**
 * @typedef {import("./npy.js").Plane & {caption: string, warnings?: string[], unit?: string,
 *   job?: import("./api.js").Job, reference?: Picture}} Picture
 */

const COMPARISONS = ["wipe", "side by side", "overlay", "difference"];

export class Pane {
  /** @type {Picture | null} */
  picture = null;
  /** @type {Picture | null} Compared with every picture that brings no reference of its own. */
  pinned = null;
  onStop = () => {};
  onRetry = () => {};
  #listeners = [];
  #comparison = "wipe";
  /** @type {import("./widgets/viewer.js").Spot | null} */
  #hovered = null;

  /**
   * @param {string} name
   * @param {string} title
   * @param {string} emptyText
   */
  constructor(name, title, emptyText) {
    Object.assign(this, { name, emptyText });
    this.viewer = new Viewer(title);
    this.histogram = new Histogram(() => this.#paint());
    this.measurement = new Measurement(() => this.viewer.setMark(null));
    this.tools = el("div.tools");
    this.heading = el("h2", {}, title);
    this.labels = [el("div.label.reference"), el("div.label.caption")];
    this.statusText = el("span");
    this.stop = button("Stop", "Cancel the job", () => this.onStop());
    this.retry = button("Try again", "Make the picture anew (R)", () => this.onRetry());
    this.readout = el("span.readout");
    this.scale = el("span.scale");
    this.timing = el("span.timing");
    this.comparisons = segments("Comparison", COMPARISONS, (mode) => this.compare(mode));
    this.comparisons.classList.add("comparisons");
    const fit = button("Fit", "Show the whole picture (0, or a double click)", () =>
      this.viewer.fit(),
    );
    fit.classList.add("fit");
    this.element = el(
      "section.pane",
      { id: `${name}-pane`, "aria-label": title },
      el("header", {}, this.heading, this.tools, this.comparisons, fit),
      el(
        "div.stage",
        {},
        this.viewer.canvas,
        el("div.labels", {}, ...this.labels),
        this.measurement.element,
        el("div.status", {}, this.statusText, this.stop, this.retry),
      ),
      el(
        "footer",
        {},
        this.histogram.element,
        el("div.facts", {}, this.readout, this.scale, this.timing),
      ),
    );
    this.viewer.onScale = (text) => (this.scale.textContent = text);
    this.viewer.onMark = () => this.#measure();
    this.viewer.onHover = (spot) => {
      this.#hovered = spot;
      this.#read();
    };
    this.clear();
  }

  /**
   * @param {"empty" | "waiting" | "current" | "failed"} state
   * @param {string} text
   */
  #setState(state, text) {
    this.element.dataset.state = state;
    this.statusText.textContent = text;
    this.stop.hidden = true;
    this.retry.hidden = state !== "failed";
  }

  /** @param {(outcome: {picture?: Picture, error?: any}) => void} listener */
  onOutcome(listener) {
    this.#listeners.push(listener);
  }

  /** @param {string} [reason] */
  clear(reason = this.emptyText) {
    this.picture = null;
    this.timing.textContent = "";
    this.#setState("empty", reason);
    this.#arrange();
    this.viewer.fit();
    this.histogram.automate();
    report(this.name);
  }

  /**
   * Says that the picture is not the one wanted.
   * @param {import("./api.js").Job} [job]
   */
  await(job) {
    if (!job && this.element.dataset.state === "waiting") return;
    let activity = "working";
    if (job?.state === "queued") activity = "waiting for another job";
    else if (job) activity = `${job.op} ${Math.floor(job.progress * 100)} %`;
    this.#setState("waiting", this.picture ? `Out of date · ${activity}` : activity);
    this.stop.hidden = !job;
  }

  /**
   * @param {Picture} picture
   * @param {boolean} isCurrent
   * @param {number} since When it was asked for.
   */
  show(picture, isCurrent, since) {
    this.picture = picture;
    if (isCurrent) this.#setState("current", "");
    report(this.name, { warnings: picture.warnings });
    this.#arrange();
    const job = picture.job && el("small", {}, `job ${formatSeconds(picture.job.timing.total_s)}`);
    fill(this.timing, job, el("b", {}, formatSeconds((performance.now() - since) / 1000)));
    this.timing.title = "The daemon's time, and the whole time from the control to the picture";
    for (const listener of this.#listeners) listener({ picture });
  }

  /** @param {Error} error */
  fail(error) {
    const consequence = this.picture ? " This picture is not that of the present settings." : "";
    this.#setState("failed", error.message + consequence);
    report(this.name, { error, warnings: this.picture?.warnings });
    for (const listener of this.#listeners) listener({ error });
  }

  /** @param {Picture | null} picture */
  pin(picture) {
    this.pinned = picture;
    this.#arrange();
  }

  /** @param {string} mode How two pictures are shown. */
  compare(mode) {
    this.#comparison = mode;
    this.comparisons.mark(mode);
    this.#arrange();
  }

  #measure() {
    this.measurement.show(this.viewer.mark, this.viewer.planes);
  }

  #arrange() {
    const { picture, viewer } = this;
    const reference = picture && (picture.reference ?? this.pinned);
    const captions = reference
      ? [`A  ${reference.caption}`, `B  ${picture.caption}`]
      : ["", picture?.caption];
    viewer.planes = [reference, picture].filter(Boolean);
    viewer.isSideBySide = this.#comparison !== "wipe" && this.#comparison !== "overlay";
    viewer.isOverlaid = this.#comparison === "overlay";
    let subtracts = Boolean(reference) && this.#comparison === "difference";
    if (subtracts && (reference.width !== picture.width || reference.height !== picture.height)) {
      captions[1] += "\nNo difference is shown: the sizes differ.";
      subtracts = false;
    }
    if (subtracts) {
      viewer.planes = [difference(picture, reference)];
      captions[1] += `\nB − A, rms ${formatNumber(viewer.planes[0].rms, 3)}`;
    }
    this.labels.forEach((label, i) => (label.textContent = captions[i] ?? ""));
    this.element.classList.toggle("overlaid", Boolean(reference) && viewer.isOverlaid);
    this.comparisons.hidden = !reference;
    this.element.classList.toggle("blank", !picture);
    if (picture) this.histogram.describe(viewer.planes.at(-1), subtracts);
    this.#paint();
    this.#read();
    this.#measure();
  }

  #paint() {
    this.viewer.window = this.histogram.window;
    this.viewer.draw();
  }

  #read() {
    const [{ planes }, spot] = [this.viewer, this.#hovered];
    if (!planes.length || !spot) {
      const { picture } = this;
      this.readout.textContent = picture ? formatShape([picture.height, picture.width]) : "";
      return;
    }
    const pixelOf = (plane) => [
      Math.floor(spot.x * plane.width),
      Math.floor(spot.y * plane.height),
    ];
    const values = planes.map((plane, i) => {
      const [x, y] = pixelOf(plane);
      return `${planes.length > 1 ? "AB"[i] : "="} ${formatNumber(plane.values[y * plane.width + x], 5)}`;
    });
    const [x, y] = pixelOf(planes.at(-1));
    this.readout.textContent = `x ${x}  y ${y}  ${values.join("  ")} ${this.picture.unit ?? ""}`;
  }
}
