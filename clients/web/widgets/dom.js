// Making elements. Data only ever becomes text nodes and attributes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} id
 * @returns {any}
 */
export const byId = (id) => document.getElementById(id);

/**
 * @param {string} spec A tag and its classes, as in "div.row.wide".
 * @param {Record<string, any>} [attributes] Functions become listeners: `{click() {}}`.
 * @param {...Child} children
 * @returns {any}
 */
export function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces the children, leaving out absent ones.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter(Boolean));
}

/**
 * @param {string} label
 * @param {string} title
 * @param {() => any} click
 * @returns {HTMLButtonElement}
 */
export const button = (label, title, click) =>
  el("button", { type: "button", title, click: () => click() }, label);

/**
 * A row of buttons of which one is pressed.
 * @param {string} label
 * @param {string[]} choices
 * @param {(choice: string) => void} onChoose
 * @returns {HTMLElement & {mark: (choice: string) => void}}
 */
export function segments(label, choices, onChoose) {
  const group = el("div.segments", { role: "group", "aria-label": label });
  group.mark = (choice) => {
    for (const each of group.children) each.ariaPressed = String(each.value === choice);
  };
  for (const value of choices) {
    const click = () => {
      group.mark(value);
      onChoose(value);
    };
    group.append(el("button", { type: "button", value, click }, value));
  }
  group.mark(choices[0]);
  return group;
}

/**
 * @param {string} name A custom property of the style sheet.
 * @returns {string}
 */
export const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * Gives a canvas the screen's resolution, and a cleared context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D}
 */
export function freshContext(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return context;
}
