// The viewer in a notebook's cell, linked to Python by the kernel's own channel. anywidget calls `render`.

import { mount } from "./main.js";

const CELL_HEIGHT = "520px";

/**
 * @typedef {object} WidgetModel
 * @property {(name: string) => string} get
 * @property {(content: object) => void} send
 * @property {(event: string, handler: (...values: any[]) => void) => void} on
 * @property {(event: string, handler: (...values: any[]) => void) => void} off
 */

/**
 * A style sheet that hides the still picture above the widget, with the row that it stands in.
 * @param {string} name the picture's class
 */
function stillHider(name) {
  const style = document.createElement("style");
  const still = `.${CSS.escape(name)}`;
  style.textContent = `${still}, .jp-OutputArea-child:has(${still}) { display: none !important }`;
  return style;
}

/** @param {{model: WidgetModel, el: HTMLElement}} context */
function renderWidget({ model, el }) {
  // All views of a widget hear all that Python says, so each has a name to be addressed by.
  const view = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const stage = document.createElement("div");
  stage.style.height = CELL_HEIGHT;

  /** @param {object} packet */
  function post(packet) {
    try {
      model.send(packet);
    } catch {
      report("ended"); // the kernel has been restarted or shut down
    }
  }

  /** @type {(message: any, payload: Uint8Array<ArrayBuffer> | null) => void} */
  let deliver = () => {};
  /** @type {(status: "open" | "closed" | "ended") => void} */
  let report = () => {};
  /** @type {(() => void) | null} */
  let unmount = null;
  /** @type {import("./outbox.js").Link} */
  const link = {
    send: (message) => post({ view, message }),
    onmessage(handler) {
      deliver = handler;
    },
    onstatus(handler) {
      report = handler;
    },
  };

  /**
   * @param {{view: string, status?: "open" | "ended", message?: object}} packet
   * @param {DataView<ArrayBuffer>[]} [buffers]
   */
  function receive(packet, buffers) {
    if (packet.view !== view) return;
    // Until Python answers, which in a saved notebook it never does, the still picture stays.
    if (packet.status === "open" && !unmount) {
      el.append(stillHider(model.get("still_class")), stage);
      unmount = mount(stage, link, model.get("stylesheet"));
    }
    if (packet.status) return report(packet.status);
    const data = buffers?.[0];
    deliver(packet.message, data ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : null);
  }

  const leave = () => post({ view, status: "closed" });
  const end = () => report("ended");
  // The kernel has been lost or found. Which of the two shows by whether it answers.
  const greetAgain = () => {
    report("closed");
    post({ view, status: "open" });
  };
  model.on("msg:custom", receive);
  model.on("comm:close", end);
  model.on("comm_live_update", greetAgain);
  window.addEventListener("pagehide", leave);
  post({ view, status: "open" });

  return () => {
    model.off("msg:custom", receive);
    model.off("comm:close", end);
    model.off("comm_live_update", greetAgain);
    window.removeEventListener("pagehide", leave);
    unmount?.();
    el.replaceChildren();
    leave();
  };
}

export default { render: renderWidget };
