// Messages to Python. A stream of input is merged into one message a display frame.

/** @typedef {"open" | "closed" | "ended"} Status */
/** @typedef {{type: string} & Record<string, any>} Message */

/**
 * @typedef {object} Link What a transport gives the page.
 * @property {(message: Message) => void} send
 * @property {(handler: (message: any, payload: Uint8Array | null) => void) => void} onmessage
 * @property {(handler: (status: Status) => void) => void} onstatus
 */

export class Outbox {
  #link;
  #isOpen = false;
  #frame = 0;
  /** @type {Map<string, Message>} */
  #waiting = new Map();

  /** @param {Link} link */
  constructor(link) {
    this.#link = link;
  }

  /**
   * Input made while the link is down is dropped: replayed later, it would only surprise.
   * @param {boolean} isOpen
   */
  setOpen(isOpen) {
    this.#isOpen = isOpen;
    this.#waiting.clear();
  }

  /**
   * Sends at once, after whatever is waiting.
   * @param {Message} message
   */
  send(message) {
    this.#flush();
    if (this.#isOpen) this.#link.send(message);
  }

  /**
   * Sends with the next display frame. Of two like messages, moves add up and otherwise the later wins.
   * @param {Message} message
   */
  stream(message) {
    const subject = `${message.type} ${message.name ?? message.id ?? ""}`;
    const earlier = this.#waiting.get(subject);
    /** @type {Message} */
    const merged = { ...message, stamp: performance.now() };
    if (earlier && "dx" in earlier) {
      merged.dx += earlier.dx;
      merged.dy += earlier.dy;
    }
    if (earlier && "factor" in earlier) merged.factor *= earlier.factor;
    this.#waiting.set(subject, merged);
    this.#frame ||= requestAnimationFrame(() => this.#flush());
  }

  /**
   * Asks for a change of the viewer's state.
   * @param {keyof import("./store.js").State} name
   * @param {unknown} value
   */
  set(name, value) {
    this.stream({ type: "set", name, value });
  }

  #flush() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (this.#isOpen) for (const message of this.#waiting.values()) this.#link.send(message);
    this.#waiting.clear();
  }
}
