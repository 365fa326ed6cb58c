// A slider with a box for the exact number.

import { el } from "./dom.js";
import { parseNumber } from "./format.js";

export class Slider {
  /**
   * @param {string} name
   * @param {string} label
   * @param {(value: any) => void} onInput Gets undefined for an empty box, and text that is no
   *   number as it is, for the daemon to refuse.
   * @param {{step?: number, isLogarithmic?: boolean, help?: string}} [options]
   */
  constructor(name, label, onInput, { step = 1, isLogarithmic = false, help } = {}) {
    this.isLogarithmic = isLogarithmic;
    const slide = () => {
      const position = this.range.valueAsNumber;
      onInput(isLogarithmic ? Number((10 ** position).toPrecision(3)) : position);
    };
    const type = () => {
      const text = this.box.value.trim();
      this.isTyping = false;
      onInput(parseNumber(text) ?? (text || undefined));
    };
    this.range = el("input", { type: "range", step, "aria-label": label, input: slide });
    this.box = el("input.number", {
      "aria-label": label,
      input: () => (this.isTyping = true),
      blur: () => (this.isTyping = false),
      change: type,
    });
    this.label = el("span.name", {}, label);
    this.element = el(
      "div.slider",
      { "data-param": name, title: help },
      this.label,
      this.range,
      this.box,
    );
  }

  /**
   * @param {number} least
   * @param {number} most
   */
  span(least, most) {
    [this.range.min, this.range.max] = [least, most].map((value) => this.#positionOf(value));
  }

  /**
   * @param {number} value
   * @returns {boolean} Whether it lies within the span, and not at an end.
   */
  holds(value) {
    const position = this.#positionOf(value);
    return position > parseFloat(this.range.min) && position < parseFloat(this.range.max);
  }

  /** @param {any} value */
  show(value) {
    if (typeof value === "number") this.range.value = this.#positionOf(value);
    if (!this.isTyping) this.box.value = value ?? "";
  }

  /**
   * @param {number} value
   * @returns {number}
   */
  #positionOf(value) {
    return this.isLogarithmic ? Math.log10(value) : value;
  }
}
