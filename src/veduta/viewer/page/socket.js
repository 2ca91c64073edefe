// The viewer in a tab of its own, linked to Python by a WebSocket that comes back when it drops.

import { mount } from "./main.js";

const ENDED_CODE = 4000;
const FIRST_RETRY_MS = 200;
const LAST_RETRY_MS = 3000;

/**
 * An address beside the page's own, with its token.
 * @param {string} name
 */
function besidePage(name) {
  return new URL(name + location.search, location.href);
}

/**
 * Text is JSON; binary is the length of the JSON, the JSON and a payload.
 * @param {string | ArrayBuffer} packet
 * @returns {[any, Uint8Array<ArrayBuffer> | null]}
 */
function unpackPacket(packet) {
  if (typeof packet === "string") return [JSON.parse(packet), null];
  const length = new DataView(packet).getUint32(0);
  const text = new TextDecoder().decode(new Uint8Array(packet, 4, length));
  return [JSON.parse(text), new Uint8Array(packet, 4 + length)];
}

class SocketLink {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {(message: any, payload: Uint8Array<ArrayBuffer> | null) => void} */
  #deliver = () => {};
  /** @type {(status: "open" | "closed" | "ended") => void} */
  #report = () => {};
  #delay = FIRST_RETRY_MS;

  /** @param {object} message */
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** @param {(message: any, payload: Uint8Array<ArrayBuffer> | null) => void} handler */
  onmessage(handler) {
    this.#deliver = handler;
  }

  /** @param {(status: "open" | "closed" | "ended") => void} handler */
  onstatus(handler) {
    this.#report = handler;
  }

  connect() {
    const socket = new WebSocket(besidePage("socket").href.replace(/^http/, "ws"));
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#report("open");
    socket.onmessage = ({ data }) => {
      const [message, payload] = unpackPacket(data);
      this.#delay = FIRST_RETRY_MS;
      this.#deliver(message, payload);
    };
    socket.onclose = ({ code }) => {
      this.#report(code === ENDED_CODE ? "ended" : "closed");
      if (code !== ENDED_CODE) this.#retryLater();
    };
  }

  #retryLater() {
    setTimeout(() => this.#retry(), this.#delay);
    this.#delay = Math.min(2 * this.#delay, LAST_RETRY_MS);
  }

  // A socket never tells why it failed. A request does, and a refusal means that a new viewer has the port.
  async #retry() {
    const response = await fetch(besidePage("./")).catch(() => null);
    if (response?.ok) this.connect();
    else if (response?.status === 403) this.#report("ended");
    else this.#retryLater();
  }
}

async function fillTab() {
  const element = /** @type {HTMLElement} */ (document.getElementById("viewer"));
  Object.assign(element.style, { position: "fixed", inset: "0" });
  const css = await (await fetch(besidePage("style.css"))).text();
  const link = new SocketLink();
  mount(element, link, css);
  link.connect();
}

await fillTab();
