// The program's own controls.

import { html, setText } from "./dom.js";
import { formatNumber } from "./format.js";
import { menu, slider } from "./inputs.js";

/** @import { Control } from "./store.js" */

/** @typedef {{parts: HTMLElement[], show: (value: any) => void}} Field */
/** @typedef {(control: Control, change: (value: unknown) => void) => Field} FieldMaker */

/** @type {FieldMaker} */
function sliderField({ label, low = 0, high = 1, step }, change) {
  const number = html("span", { class: "number" });
  const range = slider(label, { min: low, max: high, step: step ?? "any" }, change);
  return {
    parts: [number, range.element],
    show(value) {
      range.show(value);
      setText(number, formatNumber(value));
    },
  };
}

/** @type {FieldMaker} */
function choiceField({ label, options = [] }, change) {
  const { element, show } = menu(
    label,
    options.map((option) => [option, option]),
    change,
  );
  return { parts: [element], show };
}

/** @type {FieldMaker} */
function toggleField({ label }, change) {
  const box = html("input", { type: "checkbox", role: "switch", "aria-label": label });
  box.addEventListener("change", () => change(box.checked));
  return {
    parts: [box],
    show(value) {
      box.checked = value;
    },
  };
}

/** @type {FieldMaker} */
function vectorField({ label, value: initial }, change) {
  const boxes = /** @type {number[]} */ (initial).map((_, axis) =>
    html("input", {
      type: "number",
      step: "any",
      required: "",
      "aria-label": `${label} ${"xyz"[axis]}`,
    }),
  );
  const group = html("span", { class: "vector" }, ...boxes);
  /** @type {number[]} */
  let shown = [];
  group.addEventListener("change", () => {
    const vector = boxes.map((box) => box.valueAsNumber);
    if (vector.every(Number.isFinite)) change(vector);
  });
  return {
    parts: [group],
    show(/** @type {number[]} */ value) {
      boxes.forEach((box, axis) => {
        // An answer about one box must not undo what is being typed into the next.
        const isBeingTyped = box.matches(":focus") && value[axis] === shown[axis];
        if (!isBeingTyped) box.valueAsNumber = value[axis];
      });
      shown = value;
    },
  };
}

const FIELD_MAKERS = { slider: sliderField, choice: choiceField, toggle: toggleField, vector: vectorField };

/**
 * @param {import("./store.js").Store} store
 * @param {import("./outbox.js").Outbox} outbox
 */
export function programControls(store, outbox) {
  const element = html("div", { class: "controls" });
  /** @type {Field[]} */
  let fields = [];
  let layout = "";

  /** @param {Control[]} controls */
  function build(controls) {
    element.replaceChildren();
    fields = controls.map((control) => {
      const { id, kind, label } = control;
      const field = FIELD_MAKERS[kind](control, (value) => outbox.stream({ type: "control", id, value }));
      const tag = kind === "toggle" ? "label" : "div";
      element.append(html(tag, { class: "field" }, html("span", {}, label), ...field.parts));
      return field;
    });
  }

  store.watch(["controls", "status"], ({ controls, status }) => {
    // New values alone leave the elements in place, and with them the focus and any drag.
    const wanted = JSON.stringify(controls.map((control) => ({ ...control, value: null })));
    if (wanted !== layout) build(controls);
    layout = wanted;
    for (const [index, { value }] of controls.entries()) fields[index].show(value);
    element.hidden = controls.length === 0;
    element.inert = status !== "open";
  });
  return element;
}
