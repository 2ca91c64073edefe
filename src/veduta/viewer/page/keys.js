// Keys pressed inside the viewer go to the program, and never to a notebook around it.

const UNSENT_KEYS = new Set(["Tab", "Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead"]);
/** The keys that work a button, a slider or the tree, and that otherwise scroll the document. */
const STEERING_KEYS = /^(Arrow.+|Page.+|Home|End|Enter| )$/;

/**
 * @param {HTMLElement} root
 * @param {HTMLElement} stage
 * @param {import("./outbox.js").Outbox} outbox
 */
export function forwardKeys(root, stage, outbox) {
  let usesPointer = false;
  root.addEventListener("pointerdown", () => {
    usesPointer = true;
  });
  // A menu would keep the letters for itself, so one that was clicked hands the keyboard back.
  root.addEventListener("change", ({ target }) => {
    if (usesPointer && target instanceof HTMLSelectElement) stage.focus({ preventScroll: true });
  });

  root.addEventListener("keydown", (event) => {
    usesPointer = false;
    const { key, shiftKey: shift, ctrlKey: ctrl, altKey: alt } = event;
    const target = /** @type {Element} */ (event.target);
    event.stopPropagation();
    if (UNSENT_KEYS.has(key) || event.metaKey || event.isComposing) return;
    if (target.matches("select, textarea, input[type=number]")) return;
    if (STEERING_KEYS.test(key)) {
      if (target !== stage) return;
      if (!ctrl && !alt) event.preventDefault();
    }
    outbox.send({ type: "key", key, shift, ctrl, alt });
  });
}
