// Mouse, pen and touch on the stage, turned into messages. Positions are fractions of the picture.

/** @import { Outbox } from "./outbox.js" */
/** @import { Stage } from "./stage.js" */
/** @import { Store } from "./store.js" */

/** @typedef {{clientX: number, clientY: number}} Spot */

/** How far a press may stray, in CSS pixels, and still be a click. */
const SLOP = { mouse: 4, touch: 12 };
const DOUBLE_CLICK_MS = 400;
/** CSS pixels for each of `WheelEvent.deltaMode`: pixel, line and page. */
const WHEEL_UNITS = [1, 33, 400];
const ZOOM_PER_WHEEL_PIXEL = 0.0015;
/** A pinch on a trackpad arrives as a wheel with Ctrl held, in much smaller steps. */
const ZOOM_PER_PINCH_PIXEL = 0.01;
const MAX_ZOOM_STEP = 0.4;

/**
 * @param {Spot} a
 * @param {Spot} b
 */
function gapBetween(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}

/** @param {PointerEvent} event */
function slopOf(event) {
  return event.pointerType === "mouse" ? SLOP.mouse : SLOP.touch;
}

export class Gestures {
  #stage;
  #state;
  #outbox;
  /** @type {Map<number, Spot>} Where each pressed pointer last moved the view. */
  #pressed = new Map();
  #isDrag = false;
  /** @type {PointerEvent | null} */
  #lastClick = null;

  /**
   * @param {Stage} stage
   * @param {Store} store
   * @param {Outbox} outbox
   * @param {() => boolean} ownsWheel False while the wheel should scroll the document around the viewer.
   */
  constructor(stage, store, outbox, ownsWheel) {
    this.#stage = stage;
    this.#state = store.state;
    this.#outbox = outbox;
    const { element } = stage;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#move(event));
    element.addEventListener("pointerup", (event) => this.#release(event));
    element.addEventListener("pointercancel", (event) => this.#release(event));
    element.addEventListener("pointerleave", (event) => this.#report("leave", event));
    element.addEventListener("wheel", (event) => ownsWheel() && this.#wheel(event), { passive: false });
    // The right button pans and so does the middle one, which would otherwise start to scroll.
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (this.#stage.frame.hidden) return;
    // A finger may only be scrolling past, so it takes the focus when it lifts.
    if (event.pointerType !== "touch") this.#stage.element.focus({ preventScroll: true });
    this.#stage.element.setPointerCapture(event.pointerId);
    this.#pressed.set(event.pointerId, event);
    this.#isDrag = this.#pressed.size > 1;
    this.#report("down", event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    this.#report("move", event);
    const from = this.#pressed.get(event.pointerId);
    if (!from) return;
    this.#isDrag ||= gapBetween(from, event) > slopOf(event);
    if (!this.#isDrag) return;
    this.#pressed.set(event.pointerId, event);
    if (this.#state.navigation) this.#drag(from, event);
  }

  /**
   * @param {Spot} from
   * @param {PointerEvent} to
   */
  #drag(from, to) {
    const [start, end] = [this.#locate(from), this.#locate(to)];
    const [dx, dy] = [end.x - start.x, end.y - start.y];
    if (this.#pressed.size === 1) {
      this.#outbox.stream({ type: to.shiftKey || to.buttons !== 1 ? "pan" : "orbit", dx, dy });
    } else if (this.#pressed.size === 2) {
      // The point between the fingers moves half as far as the one finger that this event is about.
      const [other] = [...this.#pressed.values()].filter((spot) => spot !== to);
      const anchor = this.#locate(other);
      const factor =
        Math.max(gapBetween(to, other), SLOP.touch) / Math.max(gapBetween(from, other), SLOP.touch);
      this.#outbox.stream({ type: "pan", dx: dx / 2, dy: dy / 2 });
      this.#outbox.stream({ type: "zoom", factor, x: (end.x + anchor.x) / 2, y: (end.y + anchor.y) / 2 });
    }
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (!this.#pressed.delete(event.pointerId)) return;
    this.#report("up", event);
    if (event.type === "pointercancel") return;
    this.#stage.element.focus({ preventScroll: true });
    if (!this.#isDrag && event.button === 0) this.#click(event);
  }

  /**
   * Double clicks are found here because not every browser makes a `dblclick` of two taps.
   * @param {PointerEvent} event
   */
  #click(event) {
    const place = this.#locate(event);
    if (Math.min(place.x, place.y) < 0 || Math.max(place.x, place.y) >= 1) return;
    const last = this.#lastClick;
    const isDouble =
      last &&
      event.timeStamp - last.timeStamp < DOUBLE_CLICK_MS &&
      gapBetween(last, event) <= 2 * slopOf(event);
    this.#lastClick = isDouble ? null : event;
    const focuses = isDouble && this.#state.navigation && !this.#state.measuring;
    this.#outbox.send({ type: focuses ? "focus" : "click", ...place });
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    if (!this.#state.navigation || this.#stage.frame.hidden) return;
    event.preventDefault();
    const rate = event.ctrlKey ? ZOOM_PER_PINCH_PIXEL : ZOOM_PER_WHEEL_PIXEL;
    const step = -event.deltaY * WHEEL_UNITS[event.deltaMode] * rate;
    const factor = Math.exp(Math.max(-MAX_ZOOM_STEP, Math.min(step, MAX_ZOOM_STEP)));
    this.#outbox.stream({ type: "zoom", factor, ...this.#locate(event) });
  }

  /**
   * Passes the pointer on, for hovering and for the program's callbacks.
   * @param {"move" | "down" | "up" | "leave"} kind
   * @param {PointerEvent} event
   */
  #report(kind, event) {
    if (!event.isPrimary || this.#stage.frame.hidden) return;
    const message = { type: "pointer", kind, ...this.#locate(event), buttons: event.buttons };
    if (kind === "move") this.#outbox.stream(message);
    else this.#outbox.send(message);
  }

  /** @param {Spot} spot */
  #locate({ clientX, clientY }) {
    const { left, top, width, height } = this.#stage.canvas.getBoundingClientRect();
    return { x: (clientX - left) / (width || 1), y: (clientY - top) / (height || 1) };
  }
}
