// The buttons, menus and sliders that the page is made of.

import { html, setAttributes } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @param {import("./icons.js").IconName} name
 * @param {string} label
 * @param {() => void} press
 */
export function iconButton(name, label, press) {
  const button = html("button", { type: "button", class: "tool" });
  relabel(button, name, label);
  button.addEventListener("click", press);
  return button;
}

/**
 * @param {HTMLButtonElement} button
 * @param {import("./icons.js").IconName} name
 * @param {string} label
 */
export function relabel(button, name, label) {
  setAttributes(button, { title: label, "aria-label": label }).replaceChildren(icon(name));
}

/**
 * @template Value
 * @param {string} label
 * @param {[Value, string][]} options Each value with its text.
 * @param {(value: Value) => void} choose
 */
export function menu(label, options, choose) {
  const items = options.map(([, text]) => html("option", {}, text));
  const select = html("select", { title: label, "aria-label": label }, ...items);
  select.addEventListener("change", () => choose(options[select.selectedIndex][0]));
  return {
    element: html("span", { class: "menu" }, select, icon("chevron")),
    select,
    /** @param {Value} value */
    show(value) {
      select.selectedIndex = options.findIndex(([candidate]) => candidate === value);
    },
  };
}

/**
 * @param {string} label
 * @param {import("./dom.js").Attributes} range Its min, max and step.
 * @param {(value: number) => void} slide
 */
export function slider(label, range, slide) {
  const element = html("input", { type: "range", "aria-label": label, ...range });
  element.addEventListener("input", () => slide(element.valueAsNumber));
  return {
    element,
    /** @param {number} value */
    show(value) {
      // Python's answers trail the hand, and would pull the thumb back.
      if (!element.matches(":active")) element.valueAsNumber = value;
    },
  };
}
