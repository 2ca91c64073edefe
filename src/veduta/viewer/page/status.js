// The line at the bottom: what is under the pointer, what a picture costs, and the state of the connection.

import { html, setText } from "./dom.js";
import { formatCount, formatDuration, formatNumber, formatPoint } from "./format.js";

const STATUS_TEXTS = { connecting: "Connecting", open: "Live", closed: "Reconnecting", ended: "Closed" };

/** @param {import("./store.js").State} state */
function statusHint({ status, hover, picked, measuring, marks, navigation, counts }) {
  if (status === "ended") return "The viewer has closed.";
  if (status !== "open") return "";
  if (counts?.nodes === 0) return "The scene is empty.";
  if (measuring) {
    if (typeof marks?.distance === "number") return `Distance ${formatNumber(marks.distance)}`;
    return marks?.points.length ? "Click the second point" : "Click two points to measure";
  }
  const isTouch = matchMedia("(hover: none)").matches;
  const hit = hover ?? (isTouch ? picked : null);
  if (hit) {
    const face = hit.face === null ? "" : `${hit.face_word.toLowerCase()} ${hit.face}`;
    return [hit.name, face, `(${formatPoint(hit.position)})`].filter(Boolean).join(" · ");
  }
  if (!navigation) return "";
  if (isTouch) return "Drag to orbit · Pinch to zoom";
  return "Drag to orbit · Shift-drag to pan · Scroll to zoom · Double-click to focus";
}

/** @param {import("./store.js").Store} store */
export function statusBar(store) {
  const hint = html("span", { class: "hint" });
  const size = html("span", { class: "resolution" });
  const cost = html("span", { class: "frame-time", title: "Time to draw the picture" });
  const connection = html("span", { class: "connection", role: "status" });
  store.watch(["status", "hover", "picked", "measuring", "marks", "navigation", "counts"], (state) =>
    setText(hint, statusHint(state)),
  );
  store.watch(["status", "busy"], ({ status, busy }) => {
    const work = status === "open" && busy;
    setText(connection, work || STATUS_TEXTS[status]);
    connection.classList.toggle("busy", Boolean(work));
  });
  return {
    element: html("div", { class: "status" }, hint, size, cost, connection),
    /** @param {import("./stage.js").Picture} picture */
    showPicture({ width, height, seconds, samples }) {
      const progress = store.state.method === "path" && samples ? `${formatCount(samples, "sample")} · ` : "";
      setText(size, `${width} × ${height}`);
      setText(cost, progress + formatDuration(seconds));
    },
  };
}
