// Messages over the foot of the stage.

import { html } from "./dom.js";
import { iconButton } from "./inputs.js";

const NOTICE_MS = 3000;
const ERROR_MS = 12000;
const MAX_NOTICES = 3;

export class Notices {
  element = html("div", { class: "notices", "aria-live": "polite" });

  /**
   * Shows a message for a while. A repeat takes the place of the first.
   * @param {string} text
   */
  show(text, isError = false) {
    const notice = this.#add(text);
    if (isError) {
      notice.classList.add("error");
      notice.append(iconButton("close", "Dismiss", () => notice.remove()));
    }
    setTimeout(() => notice.remove(), isError ? ERROR_MS : NOTICE_MS);
  }

  /**
   * Shows code, selected for copying by hand, until it is dismissed.
   * @param {string} code
   */
  offer(code) {
    const rows = Math.min(code.split("\n").length + 1, 10);
    const box = html("textarea", { readonly: "", rows, "aria-label": "Code to copy" }, code);
    const notice = this.#add("Press Ctrl+C or ⌘C to copy");
    notice.classList.add("offer");
    notice.append(
      iconButton("close", "Dismiss", () => notice.remove()),
      box,
    );
    box.addEventListener("keydown", ({ key }) => key === "Escape" && notice.remove());
    box.focus({ preventScroll: true });
    box.select();
  }

  /** @param {string} text */
  #add(text) {
    const others = [...this.element.children].filter((notice) => notice.firstChild?.textContent !== text);
    const notice = html("div", { class: "notice" }, html("span", {}, text));
    this.element.replaceChildren(...others.slice(1 - MAX_NOTICES), notice);
    return notice;
  }
}
