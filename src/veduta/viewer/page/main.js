// The viewer's page: puts the parts together and joins them to a link to Python.

import { html } from "./dom.js";
import { copyCamera, downloadPicture } from "./exporting.js";
import { Gestures } from "./gestures.js";
import { forwardKeys } from "./keys.js";
import { measurementMarks } from "./marks.js";
import { Notices } from "./notices.js";
import { Outbox } from "./outbox.js";
import { sidePanel } from "./panel.js";
import { Stage } from "./stage.js";
import { statusBar } from "./status.js";
import { Store } from "./store.js";
import { followTheme } from "./theme.js";
import { sliceBar, timelineBar } from "./timeline.js";
import { toolbar } from "./toolbar.js";

/**
 * Wraps the viewer in a shadow root, so that its styles and those of a notebook leave each other alone.
 * @param {HTMLElement} viewer
 * @param {string} css
 */
function shadowHost(viewer, css) {
  // JupyterLab listens on the document, and reads these to know that keys and right clicks are not for it.
  const host = html("div", { "data-lm-suppress-shortcuts": "true", "data-jp-suppress-context-menu": "true" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  const shadow = host.attachShadow({ mode: "open" });
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(viewer);
  return host;
}

const ANSWER_MS = 600;

/**
 * An input shows its new value before Python has it. If Python then keeps the old one, it has nothing to
 * report, so the inputs are set from the state once an answer has had time to arrive.
 * @param {HTMLElement} viewer
 * @param {Store} store
 */
function keepInputsTrue(viewer, store) {
  let timer = 0;
  viewer.addEventListener("change", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const { method, output, shading, clip, time, slice_axis, slice, controls } = store.state;
      store.update({ method, output, shading, clip, time, slice_axis, slice, controls });
    }, ANSWER_MS);
  });
}

/**
 * Fills `element`, which must have a height, with a viewer.
 * @param {HTMLElement} element
 * @param {import("./outbox.js").Link} link
 * @param {string} css The text of style.css.
 * @returns {() => void} Takes the viewer away again.
 */
export function mount(element, link, css) {
  const isStandalone = element === document.body || element.parentElement === document.body;
  const lifetime = new AbortController();
  const store = new Store();
  const outbox = new Outbox(link);
  const stage = new Stage(outbox, lifetime.signal);
  const notices = new Notices();
  const panel = sidePanel(store, outbox);
  const footer = statusBar(store);
  const bars = html("div", { class: "bars" }, timelineBar(store, outbox), sliceBar(store, outbox));
  const viewer = html(
    "div",
    { class: isStandalone ? "viewer standalone" : "viewer", tabindex: -1 },
    toolbar(store, outbox, panel.button),
    stage.element,
    notices.element,
    bars,
    panel.element,
    footer.element,
  );
  const host = shadowHost(viewer, css);
  stage.frame.append(measurementMarks(store));
  element.append(host);

  new Gestures(stage, store, outbox, () => isStandalone || viewer.matches(":focus-within"));
  forwardKeys(viewer, stage.element, store, outbox);
  keepInputsTrue(viewer, store);
  followTheme((theme) => {
    viewer.dataset.theme = theme;
    stage.announce();
  }, lifetime.signal);
  store.watch(["status", "navigation", "measuring"], ({ status, navigation, measuring }) => {
    Object.assign(viewer.dataset, { status, navigation, measuring });
    bars.inert = status !== "open";
  });
  if (isStandalone) {
    store.watch(["title"], ({ title }) => {
      document.title = title;
    });
    stage.element.focus();
  }

  link.onmessage(async ({ type, ...message }, payload) => {
    if (lifetime.signal.aborted) return;
    if (type === "state") store.update(message);
    else if (type === "picture" && payload && (await stage.show(message, payload)))
      footer.showPicture(message);
    else if (type === "saved" && payload) downloadPicture(message.name, payload);
    else if (type === "copied") await copyCamera(message.text, notices);
    else if (type === "notice") notices.show(message.text, message.is_error);
  });
  link.onstatus((status) => {
    if (lifetime.signal.aborted) return;
    outbox.setOpen(status === "open");
    store.update({ status });
    if (status !== "open") return;
    stage.restart();
    stage.announce();
  });

  return () => {
    lifetime.abort();
    outbox.setOpen(false);
    host.remove();
  };
}
