// The measurement, drawn over the picture: its two ends, the line between them and its length.

import { html, svg } from "./dom.js";
import { formatNumber } from "./format.js";

/** @param {number} fraction */
function percent(fraction) {
  return `${100 * fraction}%`;
}

/** @param {import("./store.js").Store} store */
export function measurementMarks(store) {
  const drawing = svg("svg", { "aria-hidden": "true" });
  const label = html("span", { class: "distance" });
  store.watch(["marks"], ({ marks }) => {
    const ends = marks?.points ?? [];
    drawing.replaceChildren(...ends.map(([x, y]) => svg("circle", { cx: percent(x), cy: percent(y), r: 4 })));
    label.hidden = true;
    if (ends.length < 2 || typeof marks?.distance !== "number") return;
    const [[x1, y1], [x2, y2]] = ends;
    const line = { x1: percent(x1), y1: percent(y1), x2: percent(x2), y2: percent(y2) };
    drawing.prepend(svg("line", { class: "halo", ...line }), svg("line", line));
    label.hidden = false;
    label.textContent = formatNumber(marks.distance);
    Object.assign(label.style, { left: percent((x1 + x2) / 2), top: percent((y1 + y2) / 2) });
  });
  return html("div", { class: "marks" }, drawing, label);
}
