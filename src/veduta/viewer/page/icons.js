// Line icons on a grid of 20 by 20.

import { svg } from "./dom.js";

const EYE = "M2 10c2-3.6 4.7-5.4 8-5.4s6 1.8 8 5.4c-2 3.6-4.7 5.4-8 5.4s-6-1.8-8-5.4z";

const ICON_PATHS = {
  logo: "M10 2l7 4v8l-7 4-7-4V6zM3 6l7 4 7-4M10 10v8",
  fit: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4M7.5 7.5h5v5h-5z",
  orthographic: "M3 7h10v10H3zM3 7l4-4h10v10l-4 4M13 7l4-4",
  measure: "M2 13.5L13.5 2 18 6.5 6.5 18zM5.5 10l2 2M8 7.5L9.5 9M10.5 5l2 2",
  save: "M10 3v10M6 9l4 4 4-4M3.5 14v3h13v-3",
  camera: "M2.5 5.5h10.5v9H2.5zM13 9l4.5-2.5v7L13 11",
  panel: "M2.5 4h15v12h-15zM12.5 4v12",
  play: "M6.5 4l9 6-9 6z",
  pause: "M7 4.5v11M13 4.5v11",
  chevron: "M6.5 8.5L10 12l3.5-3.5",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  visible: `${EYE}M7.8 10a2.2 2.2 0 1 0 4.4 0 2.2 2.2 0 1 0-4.4 0`,
  hidden: `${EYE}M4 17L16 3`,
  group: "M3 5h5l1.5 2H17v8.5H3z",
  mesh: "M10 3.5L17 16H3zM6.5 9.8h7L10 16z",
  points: "M5 6h.5M11 4.5h.5M15 9h.5M9 10h.5M5 14.5h.5M12.5 15h.5",
  lines: "M3 15l4.5-9 5 8L17 5",
  light: "M7.5 13.5a5 5 0 1 1 5 0zM8.5 16.5h3",
  volume: "M10 3l7 3.5-7 3.5-7-3.5zM3 10l7 3.5 7-3.5M3 13.5L10 17l7-3.5",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 20 20", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICON_PATHS[name] }));
}
