// Keys pressed inside the viewer go to the program, and never to a notebook around it.

const UNSENT_KEYS = new Set(["Tab", "Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead"]);
/** The keys that work a button, a slider or the tree, and that otherwise scroll the document. */
const STEERING_KEYS = /^(Arrow.+|Page.+|Home|End|Enter| )$/;

const ARROW_STEP = 0.04;
const ARROW_DIRECTIONS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);
const ZOOM_FACTORS = new Map([
  ["+", 1.25],
  ["=", 1.25],
  ["-", 0.8],
]);

/**
 * What a key does to the camera when the program has no use for keys.
 * @param {string} key
 * @param {boolean} shift
 */
function cameraMove(key, shift) {
  const factor = ZOOM_FACTORS.get(key);
  if (factor) return { type: "zoom", factor, x: 0.5, y: 0.5 };
  const direction = ARROW_DIRECTIONS.get(key);
  if (!direction) return null;
  return { type: shift ? "pan" : "orbit", dx: ARROW_STEP * direction[0], dy: ARROW_STEP * direction[1] };
}

/**
 * @param {HTMLElement} root
 * @param {HTMLElement} stage
 * @param {import("./store.js").Store} store
 * @param {import("./outbox.js").Outbox} outbox
 */
export function forwardKeys(root, stage, { state }, outbox) {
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
    // So does a number that has been entered. Leaving its box is what sends it.
    if (key === "Enter" && target.matches("input[type=number]")) stage.focus({ preventScroll: true });
    if (target.matches("select, textarea, input[type=number]")) return;
    if (STEERING_KEYS.test(key)) {
      if (target !== stage) return;
      if (!ctrl && !alt) event.preventDefault();
    }
    const move = state.navigation && !state.has_keys && !ctrl && !alt && cameraMove(key, shift);
    outbox.send(move || { type: "key", key, shift, ctrl, alt });
  });
}
