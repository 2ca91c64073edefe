// The scene's nodes: fold, select, show and hide them, by pointer or keyboard.

import { html, setAttributes } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton } from "./inputs.js";

/** @import { Outbox } from "./outbox.js" */
/** @import { State, Store, TreeRow } from "./store.js" */

/** @type {import("./icons.js").IconName[]} */
const NODE_ICONS = ["mesh", "points", "lines", "volume", "light", "camera"];
/** Deeper rows are indented no further, so that the end of a skeleton stays legible. */
const MAX_INDENT = 8;

/** @typedef {{key: string, depth: number, row: TreeRow, isDimmed: boolean}} NodeLine */
/** @typedef {{key: string, depth: number, parent: number | null, unlisted: number}} RestLine */

/**
 * The lines to show: one for each node that is not folded away, and one for children that are yet to be listed.
 * @param {State} state
 * @param {Set<number>} folded
 */
function unfoldedLines({ tree, roots }, folded) {
  /** @type {(NodeLine | RestLine)[]} */
  const lines = [];
  /** @type {NodeLine[]} */
  const ancestors = [];
  /**
   * @param {number | null} parent
   * @param {number} depth
   * @param {number} unlisted
   */
  function addRest(parent, depth, unlisted) {
    if (unlisted > 0) lines.push({ key: `${parent}+`, depth, parent, unlisted });
  }
  /** @param {number} depth */
  function climbTo(depth) {
    for (const { row } of ancestors.splice(depth).reverse()) {
      if (row.listed > 0 && !folded.has(row.id)) addRest(row.id, row.depth + 1, row.children - row.listed);
    }
  }
  for (const row of tree) {
    climbTo(row.depth);
    const parent = ancestors.at(-1);
    if (parent && folded.has(parent.row.id)) continue;
    const line = {
      key: `${row.id}`,
      depth: row.depth,
      row,
      isDimmed: !row.visible || Boolean(parent?.isDimmed),
    };
    lines.push(line);
    ancestors.push(line);
  }
  climbTo(0);
  addRest(null, 0, roots - tree.filter(({ depth }) => depth === 0).length);
  return lines;
}

export class SceneTree {
  element = html("div", { class: "tree", role: "tree", "aria-label": "Scene" });
  #state;
  #outbox;
  /** @type {Set<number>} */
  #folded = new Set();
  /** @type {Map<string, {look: string, item: HTMLElement}>} */
  #items = new Map();
  /** The line that Tab stops at. */
  #current = "";

  /**
   * @param {Store} store
   * @param {Outbox} outbox
   */
  constructor(store, outbox) {
    this.#state = store.state;
    this.#outbox = outbox;
    store.watch(["tree", "roots", "selected"], () => this.#refresh());
    // A pick also takes room from the tree, so this waits until the rest of the page has changed.
    store.watch(["selected"], () => queueMicrotask(() => this.#revealSelected()));
  }

  /** Rebuilds only the lines that look different, as a tree may have thousands. */
  #refresh() {
    const hadFocus = this.element.matches(":focus-within");
    const before = this.#items;
    this.#items = new Map();
    for (const line of unfoldedLines(this.#state, this.#folded)) {
      const marks = "row" in line && [this.#isOpen(line.row), line.row.id === this.#state.selected];
      const look = JSON.stringify([line, marks]);
      const old = before.get(line.key);
      this.#items.set(line.key, old?.look === look ? old : { look, item: this.#build(line) });
    }
    for (const [key, old] of before) if (this.#items.get(key) !== old) old.item.remove();
    let next = this.element.firstElementChild;
    for (const { item } of this.#items.values()) {
      if (item === next) next = item.nextElementSibling;
      else this.element.insertBefore(item, next);
    }
    this.#makeCurrent(this.#items.has(this.#current) ? this.#current : [...this.#items.keys()][0]);
    if (hadFocus) this.#items.get(this.#current)?.item.focus({ preventScroll: true });
  }

  /** @param {string} key */
  #makeCurrent(key) {
    this.#items.get(this.#current)?.item.setAttribute("tabindex", "-1");
    this.#items.get(key)?.item.setAttribute("tabindex", "0");
    this.#current = key;
  }

  /** Scrolls the tree alone: `scrollIntoView` would move a notebook too. */
  #revealSelected() {
    const item = this.#items.get(`${this.#state.selected}`)?.item;
    if (!item) return;
    const [line, view] = [item.getBoundingClientRect(), this.element.getBoundingClientRect()];
    this.element.scrollTop += Math.min(line.top - view.top, 0) + Math.max(line.bottom - view.bottom, 0);
  }

  /** @param {TreeRow} row */
  #isOpen({ id, listed }) {
    return listed > 0 && !this.#folded.has(id);
  }

  /**
   * @param {TreeRow} row
   * @param {boolean} isOpen
   */
  #setOpen({ id, children, listed }, isOpen) {
    if (children === 0) return;
    if (isOpen) this.#folded.delete(id);
    else this.#folded.add(id);
    if (isOpen && listed === 0) this.#outbox.send({ type: "expand", node: id });
    this.#refresh();
  }

  /** @param {NodeLine | RestLine} line */
  #build(line) {
    const { key, depth } = line;
    const item = html("div", { role: "treeitem", tabindex: -1, "aria-level": depth + 1 });
    item.style.setProperty("--depth", `${Math.min(depth, MAX_INDENT)}`);
    item.classList.toggle("dimmed", !("row" in line) || line.isDimmed);
    item.addEventListener("focusin", () => this.#makeCurrent(key));
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowUp: () => /** @type {HTMLElement | null} */ (item.previousElementSibling)?.focus(),
      ArrowDown: () => /** @type {HTMLElement | null} */ (item.nextElementSibling)?.focus(),
      ...("row" in line ? this.#fillNode(item, line.row) : this.#fillRest(item, line)),
    };
    item.addEventListener("click", keys.Enter);
    item.addEventListener("keydown", (event) => {
      if (!Object.hasOwn(keys, event.key)) return;
      event.preventDefault();
      keys[event.key]();
    });
    return item;
  }

  /**
   * @param {HTMLElement} item
   * @param {RestLine} line
   * @returns What its keys do.
   */
  #fillRest(item, { parent, unlisted }) {
    const text = `${unlisted.toLocaleString("en")} more…`;
    item.append(html("span", { class: "twisty" }), html("span", { class: "name" }, text));
    return { Enter: () => this.#outbox.send({ type: "expand", node: parent }) };
  }

  /**
   * @param {HTMLElement} item
   * @param {TreeRow} row
   * @returns What its keys do.
   */
  #fillNode(item, row) {
    const name = row.name || row.kind;
    const isSelected = row.id === this.#state.selected;
    const toggleVisible = () => this.#outbox.send({ type: "visible", node: row.id, value: !row.visible });
    const eye = iconButton(
      row.visible ? "visible" : "hidden",
      `${row.visible ? "Hide" : "Show"} ${name}`,
      toggleVisible,
    );
    eye.tabIndex = -1;
    const twisty = html("span", { class: "twisty" });
    if (row.children > 0) {
      setAttributes(item, { "aria-expanded": `${this.#isOpen(row)}` });
      twisty.append(icon("chevron"));
      twisty.addEventListener("click", () => this.#setOpen(row, !this.#isOpen(row)));
    }
    for (const part of [eye, twisty]) part.addEventListener("click", (event) => event.stopPropagation());
    const kindIcon = icon(NODE_ICONS.find((kind) => kind === row.kind) ?? "group");
    setAttributes(item, { "aria-label": name, "aria-selected": `${isSelected}` });
    item.append(twisty, kindIcon, html("span", { class: "name", title: name }, name), eye);
    return {
      Enter: () => this.#outbox.set("selected", isSelected ? null : row.id),
      " ": toggleVisible,
      ArrowLeft: () => this.#setOpen(row, false),
      ArrowRight: () => this.#setOpen(row, true),
    };
  }
}
