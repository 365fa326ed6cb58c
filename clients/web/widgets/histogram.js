// The histogram, on which the window of grey values is dragged.

import { button, color, el, freshContext } from "./dom.js";
import { clamp, formatNumber, parseNumber } from "./format.js";
import { centralRange, sortedSample } from "./pixels.js";

/** @typedef {import("./pixels.js").Range} Range */

const GRIP_PX = 10;
const BAR_PX = 2;

export class Histogram {
  /** @type {Range} */
  window = [0, 1];
  /** @type {Range} */
  #axis = [0, 1];
  #sample = new Float32Array();
  #isAutomatic = true;
  #isSigned = false;

  /** @param {() => void} onChange Called when the user has changed the window. */
  constructor(onChange) {
    this.onChange = onChange;
    this.canvas = el("canvas", {
      title: "Drag an edge of the window, or its middle. The counts are on a logarithmic scale.",
      pointerdown: (event) => this.#drag(event),
      dblclick: () => this.automate(),
    });
    this.ends = ["Black", "White"].map((label) =>
      el("input.number", { "aria-label": label, title: label, change: () => this.#readEnds() }),
    );
    this.auto = button("auto", "Window each picture by its percentiles (A)", () =>
      this.#isAutomatic ? this.#fix(this.window) : this.automate(),
    );
    this.element = el("div.histogram", {}, this.ends[0], this.canvas, this.ends[1], this.auto);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
  }

  /**
   * @param {import("../npy.js").Plane} plane
   * @param {boolean} isSigned Whether 0 is mid grey.
   */
  describe(plane, isSigned) {
    this.#isAutomatic ||= isSigned !== this.#isSigned;
    this.#isSigned = isSigned;
    this.#sample = sortedSample(plane);
    this.#fit();
  }

  automate() {
    this.#isAutomatic = true;
    this.#fit();
    this.onChange();
  }

  #fit() {
    if (this.#isAutomatic) {
      const range = centralRange(this.#sample, 0.005);
      const reach = Math.max(-range[0], range[1]);
      this.window = this.#isSigned ? [-reach, reach] : range;
    }
    const ends = [...centralRange(this.#sample, 0.0002), ...this.window];
    const [low, high] = [Math.min(...ends), Math.max(...ends)];
    this.#axis = [low - 0.08 * (high - low), high + 0.08 * (high - low)];
    this.#draw();
  }

  /** @param {Range} window */
  #fix(window) {
    this.#isAutomatic = false;
    this.window = window;
    this.#draw();
    this.onChange();
  }

  #readEnds() {
    const [low, high] = this.ends.map((input) => parseNumber(input.value));
    const isValid = low < high;
    this.ends[1].setCustomValidity(isValid ? "" : "Give two numbers, with black below white.");
    if (!isValid) return;
    this.#fix([low, high]);
    this.#fit();
  }

  /**
   * @param {number} value
   * @returns {number}
   */
  #xOf(value) {
    return ((value - this.#axis[0]) / (this.#axis[1] - this.#axis[0])) * this.canvas.clientWidth;
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const [low, high] = this.window;
    const perPixel = (this.#axis[1] - this.#axis[0]) / this.canvas.clientWidth;
    const [left, right] = [this.#xOf(low), this.#xOf(high)];
    const movesBoth = down.offsetX > left + GRIP_PX && down.offsetX < right - GRIP_PX;
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointermove = ({ offsetX }) => {
      const shift = (offsetX - down.offsetX) * perPixel;
      const value = this.#axis[0] + clamp(offsetX, 0, this.canvas.clientWidth) * perPixel;
      if (movesBoth) this.#fix([low + shift, high + shift]);
      else if (down.offsetX < (left + right) / 2)
        this.#fix([Math.min(value, high - perPixel), high]);
      else this.#fix([low, Math.max(value, low + perPixel)]);
    };
    this.canvas.onlostpointercapture = () => (this.canvas.onpointermove = null);
  }

  #draw() {
    this.ends.forEach((input, i) => (input.value = formatNumber(this.window[i])));
    this.ends[1].setCustomValidity("");
    this.auto.ariaPressed = String(this.#isAutomatic);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    const counts = new Uint32Array(Math.ceil(width / BAR_PX));
    const [start, perBar] = [this.#axis[0], ((this.#axis[1] - this.#axis[0]) / width) * BAR_PX];
    for (const value of this.#sample) counts[Math.floor((value - start) / perBar)]++;
    const scale = (height - 2) / Math.log1p(Math.max(1, ...counts));
    const [left, right] = this.window.map((value) => this.#xOf(value));
    const context = freshContext(this.canvas);
    context.fillStyle = color("accent-wash");
    context.fillRect(left, 0, right - left, height);
    context.fillStyle = color("bars");
    counts.forEach((count, i) =>
      context.fillRect(i * BAR_PX, height, BAR_PX, -Math.log1p(count) * scale),
    );
    context.fillStyle = color("accent");
    for (const x of [left, right]) {
      context.fillRect(x - 0.75, 0, 1.5, height);
      context.fillRect(x - 3, height / 2 - 6, 6, 12);
    }
  }
}
