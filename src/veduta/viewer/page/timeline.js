// The bars below the picture, for scenes that need them: the time of an animation, and the slice of a volume.

import { html, setText } from "./dom.js";
import { iconButton, menu, relabel, slider } from "./inputs.js";

/** @import { Outbox } from "./outbox.js" */
/** @import { Store } from "./store.js" */

/**
 * @param {Store} store
 * @param {Outbox} outbox
 */
export function timelineBar(store, outbox) {
  const play = iconButton("play", "Play", () => outbox.set("playing", !store.state.playing));
  const clipSlot = html("span", { class: "clips" });
  const scrubber = slider("Time", { min: 0, step: "any" }, (time) => {
    if (store.state.playing) outbox.set("playing", false);
    outbox.set("time", time);
  });
  const clock = html("span", { class: "number" });
  const bar = html("div", { class: "bar" }, play, clipSlot, scrubber.element, clock);

  let clipMenu = menu("Animation", /** @type {[number, string][]} */ ([]), () => {});
  store.watch(["clips"], ({ clips }) => {
    /** @type {[number, string][]} */
    const options = clips.map(({ name }, index) => [index, name || `Animation ${index + 1}`]);
    clipMenu = menu("Animation", options, (index) => outbox.set("clip", index));
    clipSlot.replaceChildren(clipMenu.element);
    clipSlot.hidden = clips.length < 2;
    bar.hidden = clips.length === 0;
  });
  store.watch(["clips", "clip"], ({ clip }) => clipMenu.show(clip ?? 0));
  store.watch(["clips", "clip", "time"], ({ clips, clip, time }) => {
    const duration = clips[clip ?? 0]?.duration ?? 0;
    scrubber.element.max = `${duration}`;
    scrubber.show(time ?? 0);
    setText(clock, `${(time ?? 0).toFixed(2)} / ${duration.toFixed(2)} s`);
  });
  store.watch(["playing"], ({ playing }) =>
    playing ? relabel(play, "pause", "Pause") : relabel(play, "play", "Play"),
  );
  return bar;
}

/** @type {[number | null, string][]} */
const SLICE_AXES = [
  [null, "No slice"],
  [0, "Slice x"],
  [1, "Slice y"],
  [2, "Slice z"],
];

/**
 * @param {Store} store
 * @param {Outbox} outbox
 */
export function sliceBar(store, outbox) {
  const axis = menu("Slice axis", SLICE_AXES, (value) => outbox.set("slice_axis", value));
  const position = slider("Slice position", { min: 0, max: 1, step: "any" }, (value) =>
    outbox.set("slice", value),
  );
  const share = html("span", { class: "number" });
  const bar = html("div", { class: "bar" }, axis.element, position.element, share);
  store.watch(["has_volumes", "slice_axis", "slice"], ({ has_volumes, slice_axis, slice }) => {
    bar.hidden = !has_volumes;
    axis.show(slice_axis);
    position.show(slice);
    position.element.disabled = slice_axis === null;
    setText(share, `${Math.round(100 * slice)}%`);
  });
  return bar;
}
