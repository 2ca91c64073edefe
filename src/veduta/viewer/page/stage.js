// The area that shows Python's pictures. It tells Python how large to draw them, and when each has arrived.

import { html } from "./dom.js";

/** @import { Outbox } from "./outbox.js" */

/**
 * @typedef {object} Picture
 * @property {number} serial
 * @property {"jpeg" | "png"} format
 * @property {number} width Below `full` while the view moves.
 * @property {number} height
 * @property {[number, number]} full
 * @property {boolean} is_final
 * @property {number} seconds
 * @property {number | null} samples
 * @property {number | null} stamp That of the latest input which the picture reflects.
 */

const MAX_SIDE = 8192;
const MAX_PIXELS = 2 ** 25;

export class Stage {
  canvas = html("canvas", { role: "img", "aria-label": "The rendered scene" });
  /** Has the picture's place and size, for what is drawn over it. */
  frame = html("div", { class: "frame", hidden: "" }, this.canvas);
  /** The first picture may have to wait for kernels to be compiled. */
  #waiting = html("span", { class: "waiting" }, "Drawing…");
  element = html(
    "div",
    { class: "stage", tabindex: 0, role: "application", "aria-label": "3D view" },
    this.#waiting,
    this.frame,
  );
  #context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  #outbox;
  #room = { width: 0, height: 0 };
  #full = [1, 1];
  #received = 0;
  #drawn = 0;
  #obsolete = 0;

  /**
   * @param {Outbox} outbox
   * @param {AbortSignal} signal
   */
  constructor(outbox, signal) {
    this.#outbox = outbox;
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.#room = contentRect;
      this.#place();
      this.announce();
    });
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    this.#followPixelRatio(signal);
  }

  /** Tells Python the size and colour of the stage, unless it is out of sight. */
  announce() {
    const { width, height } = this.#room;
    if (width < 1 || height < 1 || !this.element.isConnected) return;
    const limit = Math.min(MAX_SIDE / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
    const ratio = Math.min(devicePixelRatio, limit);
    const channels = getComputedStyle(this.element).backgroundColor.match(/\d+/g) ?? [];
    const digits = channels.slice(0, 3).map((channel) => Number(channel).toString(16).padStart(2, "0"));
    this.#outbox.stream({
      type: "size",
      width: Math.max(1, Math.floor(width * ratio)),
      height: Math.max(1, Math.floor(height * ratio)),
      backdrop: `#${digits.join("")}`,
    });
  }

  /** Forgets the pictures that are still being decoded, whose serials mean nothing to a new connection. */
  restart() {
    this.#obsolete = this.#received;
  }

  /**
   * Decodes a picture off the main thread and draws it, unless a later one got there first.
   * @param {Picture} picture
   * @param {Uint8Array} payload
   * @returns {Promise<boolean>} Whether it was drawn.
   */
  async show(picture, payload) {
    const turn = ++this.#received;
    try {
      const blob = new Blob([/** @type {BlobPart} */ (payload)], { type: `image/${picture.format}` });
      const bitmap = await createImageBitmap(blob, { colorSpaceConversion: "none" });
      const isFresh = turn > Math.max(this.#drawn, this.#obsolete);
      if (isFresh) {
        this.#drawn = turn;
        this.#draw(picture, bitmap);
      }
      bitmap.close();
      return isFresh;
    } finally {
      // Python waits for this before it draws more, so it is owed even for a picture that was dropped.
      if (turn > this.#obsolete) this.#outbox.send({ type: "shown", serial: picture.serial });
    }
  }

  /**
   * @param {Picture} picture
   * @param {ImageBitmap} bitmap
   */
  #draw({ full, serial, is_final, stamp }, bitmap) {
    // The canvas takes the picture's own size and the compositor enlarges it, which saves a pass.
    const { canvas } = this;
    if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
    if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
    this.#context.globalCompositeOperation = "copy";
    this.#context.drawImage(bitmap, 0, 0);
    Object.assign(canvas.dataset, { serial, final: is_final, stamp });
    if (this.frame.hidden || full.some((side, axis) => side !== this.#full[axis])) {
      this.#full = full;
      this.frame.hidden = false;
      this.#waiting.remove();
      this.#place();
    }
  }

  /** Centres the picture on whole device pixels, one to one if it was drawn for this stage, else scaled to fit. */
  #place() {
    const [width, height] = this.#full;
    const [roomWidth, roomHeight] = [
      this.#room.width * devicePixelRatio,
      this.#room.height * devicePixelRatio,
    ];
    const spare = Math.min(roomWidth - width, roomHeight - height);
    const scale = spare >= 0 && spare < 2 ? 1 : Math.min(roomWidth / width, roomHeight / height);
    const length = (/** @type {number} */ pixels) => `${Math.floor(pixels + 1e-6) / devicePixelRatio}px`;
    Object.assign(this.frame.style, {
      left: length((roomWidth - width * scale) / 2),
      top: length((roomHeight - height * scale) / 2),
      width: length(width * scale),
      height: length(height * scale),
    });
  }

  /**
   * A window that moves to another screen keeps its size but not its pixels.
   * @param {AbortSignal} signal
   */
  #followPixelRatio(signal) {
    const change = () => {
      this.announce();
      this.#followPixelRatio(signal);
    };
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", change, {
      once: true,
      signal,
    });
  }
}
