// The bar above the picture: how the scene is drawn, and the tools.

import { html, setAttributes } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton, menu } from "./inputs.js";

/** @type {[name: "method" | "output" | "shading", label: string, options: [string | null, string][]][]} */
const MODE_MENUS = [
  [
    "method",
    "Method",
    [
      ["raster", "Raster"],
      ["path", "Path traced"],
      ["radiosity", "Radiosity"],
    ],
  ],
  [
    "output",
    "Output",
    [
      ["color", "Colour"],
      ["depth", "Depth"],
      ["normal", "Normals"],
      ["ids", "IDs"],
      ["wireframe", "Wireframe"],
    ],
  ],
  [
    "shading",
    "Shading",
    [
      [null, "Materials"],
      ["flat", "Flat"],
      ["gouraud", "Gouraud"],
      ["phong", "Phong"],
      ["pbr", "PBR"],
    ],
  ],
];

/**
 * @param {import("./store.js").Store} store
 * @param {import("./outbox.js").Outbox} outbox
 * @param {HTMLButtonElement} panelButton
 */
export function toolbar(store, outbox, panelButton) {
  const title = html("span");
  store.watch(["title"], (state) => {
    title.textContent = title.title = state.title;
  });

  const modes = MODE_MENUS.map(([name, label, options]) => {
    const { element, show } = menu(label, options, (value) => outbox.set(name, value));
    store.watch([name], (state) => show(state[name]));
    return element;
  });

  /**
   * @param {"orthographic" | "measuring"} name
   * @param {import("./icons.js").IconName} iconName
   * @param {string} label
   */
  function toggle(name, iconName, label) {
    const button = iconButton(iconName, label, () => outbox.set(name, !store.state[name]));
    store.watch([name], (state) => setAttributes(button, { "aria-pressed": String(state[name]) }));
    return button;
  }

  const fit = iconButton("fit", "Fit to view", () => outbox.send({ type: "fit" }));
  const orthographic = toggle("orthographic", "orthographic", "Orthographic");
  store.watch(["navigation"], ({ navigation }) => {
    fit.hidden = orthographic.hidden = !navigation;
  });
  const actions = [
    html("span", { class: "modes" }, ...modes),
    html(
      "span",
      { class: "tools" },
      fit,
      orthographic,
      toggle("measuring", "measure", "Measure"),
      iconButton("save", "Save picture", () => outbox.send({ type: "save" })),
      iconButton("camera", "Copy camera as Python", () => outbox.send({ type: "copy" })),
    ),
  ];
  store.watch(["status"], ({ status }) => {
    for (const group of actions) group.inert = status !== "open";
  });
  return html(
    "div",
    { class: "toolbar" },
    html("span", { class: "title" }, icon("logo"), title),
    ...actions,
    panelButton,
  );
}
