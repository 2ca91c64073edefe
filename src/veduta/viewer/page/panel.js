// The panel beside the picture. Its size never follows its text, or each new readout would resize the stage.

import { programControls } from "./controls.js";
import { html, setAttributes, setText } from "./dom.js";
import { formatCount, formatPoint } from "./format.js";
import { iconButton } from "./inputs.js";
import { SceneTree } from "./tree.js";

/** @import { Outbox } from "./outbox.js" */
/** @import { Store } from "./store.js" */

/**
 * @param {Store} store
 * @param {Outbox} outbox
 */
function programSection(store, outbox) {
  const caption = html("p", { class: "caption" });
  const readout = html("pre", { class: "readout" });
  const section = html("section", { class: "program" }, caption, programControls(store, outbox), readout);
  store.watch(["caption", "readout", "controls"], (state) => {
    setText(caption, state.caption);
    setText(readout, state.readout);
    section.hidden = !state.caption && !state.readout && state.controls.length === 0;
  });
  return section;
}

/**
 * @param {Store} store
 * @param {Outbox} outbox
 */
function sceneSection(store, outbox) {
  const size = html("span");
  store.watch(["counts"], ({ counts }) => {
    const nodes = counts ? formatCount(counts.nodes, "node") : "";
    setText(size, counts?.triangles ? `${nodes} · ${formatCount(counts.triangles, "triangle")}` : nodes);
  });
  return html(
    "section",
    { class: "scene" },
    html("h2", {}, "Scene", size),
    new SceneTree(store, outbox).element,
  );
}

/** @param {Store} store */
function pickSection(store) {
  const facts = html("dl", { class: "pick" });
  const section = html(
    "section",
    { class: "picked", "aria-live": "polite" },
    html("h2", {}, "Picked"),
    facts,
  );
  store.watch(["picked"], ({ picked }) => {
    section.hidden = !picked;
    facts.replaceChildren();
    if (!picked) return;
    const rows = {
      Node: picked.name || "unnamed",
      [picked.face_word]: picked.face,
      Position: formatPoint(picked.position),
    };
    for (const [term, value] of Object.entries(rows)) {
      if (value !== null) facts.append(html("dt", {}, term), html("dd", {}, `${value}`));
    }
  });
  return section;
}

/**
 * @param {Store} store
 * @param {Outbox} outbox
 */
export function sidePanel(store, outbox) {
  const sections = [programSection(store, outbox), sceneSection(store, outbox), pickSection(store)];
  const element = html("aside", { class: "panel", "aria-label": "Details" }, ...sections);
  // Until the button is pressed, the style sheet decides by the room that there is.
  const isOpen = () => element.offsetWidth > 0;
  const button = iconButton("panel", "Side panel", () => {
    element.dataset.open = `${!isOpen()}`;
  });
  new ResizeObserver(() => setAttributes(button, { "aria-expanded": `${isOpen()}` })).observe(element);
  return { element, button };
}
