// A canvas that shows one plane or two, and that is zoomed, panned and marked.

import { color, el, freshContext } from "./dom.js";
import { clamp } from "./format.js";
import { endsOf } from "./measure.js";
import { Bitmap, TINTS } from "./pixels.js";

/**
 * @typedef {import("../npy.js").Plane} Plane
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{x: number, y: number}} Spot In fractions of the plane, which outlast a change of
 *   binning.
 */

const MARGIN_PX = 6;
const GRIP_PX = 8;
// A plane that is more slender than this would be a line, so it is stretched.
const MOST_SLENDER = 12;

export class Viewer {
  /** @type {"pan" | "line" | "region"} What a drag does, on all pictures. */
  static tool = "pan";
  /** @type {Plane[]} With two, the first is on the left. */
  planes = [];
  /** @type {import("./pixels.js").Range} */
  window = [0, 1];
  isSideBySide = false;
  /** Whether two planes lie on each other, in red and in cyan. */
  isOverlaid = false;
  alwaysStretches = false;
  /** @type {import("./measure.js").Mark | null} */
  mark = null;
  onMark = () => {};
  /**
   * @type {{row?: number, axis?: number[] | null}} Lines to draw, in the plane's pixels. The axis
   *   is given by its columns at the top and at the bottom edge.
   */
  guide = {};
  /** @type {(spot: Spot | null) => void} */
  onHover = () => {};
  /** @type {((spot: Spot) => void) | null} */
  onPick = null;
  /** @type {(scale: string) => void} */
  onScale = () => {};
  #zoom = 1;
  #middle = { x: 0.5, y: 0.5 };
  #wipe = 0.5;
  #bitmaps = [new Bitmap(), new Bitmap()];

  /** @param {string} label */
  constructor(label) {
    this.canvas = el("canvas.picture", {
      role: "img",
      "aria-label": label,
      pointerdown: (event) => this.#drag(event),
      pointermove: (event) => this.#hover(event),
      pointerleave: () => this.onHover(null),
      dblclick: () => this.fit(),
      wheel: (event) => {
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
        this.zoomBy(Math.exp(-pixels / 400), event);
      },
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  fit() {
    this.#zoom = 1;
    this.#middle = { x: 0.5, y: 0.5 };
    this.draw();
  }

  /**
   * @param {number} factor
   * @param {MouseEvent} [about] The point that stays; else the middle.
   */
  zoomBy(factor, about) {
    if (!this.planes.length) return;
    const fixed = about ? this.#spotAt(about) : this.#middle;
    const zoom = clamp(this.#zoom * factor, 1, Math.max(4, this.planes.at(-1).width / 8));
    const kept = this.#zoom / zoom;
    this.#zoom = zoom;
    this.#moveTo(
      fixed.x + (this.#middle.x - fixed.x) * kept,
      fixed.y + (this.#middle.y - fixed.y) * kept,
    );
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #moveTo(x, y) {
    const edge = 0.5 / this.#zoom;
    this.#middle = { x: clamp(x, edge, 1 - edge), y: clamp(y, edge, 1 - edge) };
    this.draw();
  }

  get #isStretched() {
    const { width, height } = this.planes.at(-1);
    return this.alwaysStretches || Math.max(width / height, height / width) > MOST_SLENDER;
  }

  get #isSplit() {
    return this.planes.length > 1 && !this.isOverlaid;
  }

  /** @returns {number} Where two planes meet; 0 if there is one. */
  get #seam() {
    if (!this.#isSplit) return 0;
    return Math.round(this.canvas.clientWidth * (this.isSideBySide ? 0.5 : this.#wipe));
  }

  /**
   * @param {number} x Any point of a half.
   * @returns {Box} Where the whole plane lies for it.
   */
  #boxAt(x) {
    const halves = this.planes.length > 1 && this.isSideBySide ? 2 : 1;
    const room = { width: this.canvas.clientWidth / halves, height: this.canvas.clientHeight };
    const plane = this.planes.at(-1);
    const scales = ["width", "height"].map((side) => (room[side] - 2 * MARGIN_PX) / plane[side]);
    if (!this.#isStretched) scales.fill(Math.min(...scales));
    const width = plane.width * scales[0] * this.#zoom;
    const height = plane.height * scales[1] * this.#zoom;
    const left = halves === 2 && x >= this.#seam ? room.width : 0;
    return {
      x: left + room.width / 2 - this.#middle.x * width,
      y: room.height / 2 - this.#middle.y * height,
      width,
      height,
    };
  }

  /**
   * @param {MouseEvent} event
   * @param {Box} [box]
   * @returns {Spot}
   */
  #spotAt({ offsetX, offsetY }, box = this.#boxAt(offsetX)) {
    return { x: (offsetX - box.x) / box.width, y: (offsetY - box.y) / box.height };
  }

  /**
   * @param {MouseEvent} event
   * @returns {Spot | null}
   */
  #spotInside(event) {
    const spot = this.planes.length ? this.#spotAt(event) : null;
    return spot && spot.x >= 0 && spot.x < 1 && spot.y >= 0 && spot.y < 1 ? spot : null;
  }

  /**
   * @param {MouseEvent} event
   * @returns {boolean}
   */
  #isOnWipe({ offsetX }) {
    return this.#isSplit && !this.isSideBySide && Math.abs(offsetX - this.#seam) < GRIP_PX;
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    this.canvas.style.cursor = this.#isOnWipe(event) ? "ew-resize" : "";
    this.onHover(this.#spotInside(event));
  }

  /** @param {import("./measure.js").Mark | null} mark */
  setMark(mark) {
    this.mark = mark;
    this.draw();
    this.onMark();
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    if (!this.planes.length || down.button > 1) return;
    const [start, box, wipes] = [this.#middle, this.#boxAt(down.offsetX), this.#isOnWipe(down)];
    // The middle button pans whatever the tool is.
    const [kind, from] = [down.button ? "pan" : Viewer.tool, this.#spotAt(down)];
    let hasMoved = false;
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointermove = (event) => {
      const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
      hasMoved ||= Math.hypot(dx, dy) > 3;
      if (wipes) {
        this.#wipe = clamp(event.offsetX / this.canvas.clientWidth, 0.02, 0.98);
        this.draw();
      } else if (kind === "pan") this.#moveTo(start.x - dx / box.width, start.y - dy / box.height);
      else if (hasMoved) this.setMark({ kind, from, to: this.#spotAt(event, box) });
    };
    this.canvas.onlostpointercapture = () => {
      this.canvas.onpointermove = null;
      const spot = this.#spotInside(down);
      if (spot && !hasMoved && down.shiftKey) this.onPick?.(spot);
    };
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || !height) return;
    const context = freshContext(this.canvas);
    if (!this.planes.length) return this.onScale("");
    const isTinted = this.planes.length > 1 && this.isOverlaid;
    this.planes.forEach((plane, i) => {
      const [left, right] = this.#isSplit ? [0, this.#seam, width].slice(i) : [0, width];
      const box = this.#boxAt(left);
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, height);
      context.clip();
      // Enlarged pixels stay squares, but a reduced picture must be averaged.
      context.imageSmoothingEnabled = box.width < 2 * plane.width && box.height < 8 * plane.height;
      const bitmap = this.#bitmaps[i].paint(plane, this.window, isTinted ? TINTS[i] : undefined);
      if (isTinted) context.globalCompositeOperation = "lighter";
      context.imageSmoothingQuality = box.width < plane.width / 2 ? "medium" : "low";
      context.drawImage(bitmap, box.x, box.y, box.width, box.height);
      context.globalCompositeOperation = "source-over";
      if (this.mark) this.#drawMark(context, plane, box);
      context.restore();
    });
    this.#drawLines(context);
    const percent = Math.round((100 * this.#boxAt(0).width) / this.planes.at(-1).width);
    this.onScale(this.#isStretched ? "stretched" : `${percent} %`);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Plane} plane
   * @param {Box} box
   */
  #drawMark(context, plane, box) {
    const [a, b] = endsOf(this.mark, plane);
    const place = ({ x, y }, within) => [
      box.x + ((x + within) / plane.width) * box.width,
      box.y + ((y + within) / plane.height) * box.height,
    ];
    context.beginPath();
    if (this.mark.kind === "line") {
      // A ring shows where the profile starts.
      context.arc(...place(a, 0.5), 3, 0, 2 * Math.PI);
      context.moveTo(...place(a, 0.5));
      context.lineTo(...place(b, 0.5));
    } else {
      const [[left, top], [right, bottom]] = [place(a, 0), place(b, 1)];
      context.rect(left, top, right - left, bottom - top);
    }
    Object.assign(context, { strokeStyle: color("warning"), lineWidth: 1.5 }).stroke();
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawLines(context) {
    const [box, plane, { row, axis }] = [this.#boxAt(0), this.planes.at(-1), this.guide];
    context.fillStyle = color("accent");
    if (row != null) {
      context.fillRect(
        box.x,
        box.y + ((row + 0.5) / plane.height) * box.height - 0.5,
        box.width,
        1,
      );
    }
    if (axis) {
      const [top, bottom] = axis.map((at) => box.x + ((at + 0.5) / plane.width) * box.width);
      context.strokeStyle = color("accent");
      context.beginPath();
      context.moveTo(top, box.y);
      context.lineTo(bottom, box.y + box.height);
      context.stroke();
    }
    if (this.#isSplit) {
      const height = this.canvas.clientHeight;
      context.fillRect(this.#seam - 0.5, 0, 1, height);
      if (!this.isSideBySide) context.fillRect(this.#seam - 3, height / 2 - 16, 6, 32);
    }
  }
}
