// The viewer's state. Python owns it: the page asks for a change, and shows it once Python reports it.

/**
 * @typedef {object} Control One of the program's own controls.
 * @property {number} id
 * @property {"slider" | "choice" | "toggle" | "vector"} kind
 * @property {string} label
 * @property {any} value
 * @property {number} [low]
 * @property {number} [high]
 * @property {number | null} [step]
 * @property {string[]} [options]
 */

/**
 * @typedef {object} TreeRow A node, in a list that runs depth first.
 * @property {number} id
 * @property {string | null} name
 * @property {string} kind
 * @property {number} depth
 * @property {boolean} visible
 * @property {number} children How many it has.
 * @property {number} listed How many of them are in the list.
 */

/** @typedef {{node: number, name: string | null, face: number | null, face_word: string, position: number[]}} Hit */

/** @typedef {ReturnType<typeof initialState>} State */

function initialState() {
  return {
    status: /** @type {"connecting" | import("./outbox.js").Status} */ ("connecting"),
    title: "veduta",
    caption: "",
    readout: "",
    navigation: true,
    has_keys: true,
    method: "raster",
    output: "color",
    shading: /** @type {string | null} */ (null),
    orthographic: false,
    measuring: false,
    selected: /** @type {number | null} */ (null),
    busy: /** @type {string | null} */ (null),
    counts: /** @type {{nodes: number, triangles: number} | null} */ (null),
    clips: /** @type {{name: string, duration: number}[]} */ ([]),
    clip: /** @type {number | null} */ (null),
    time: 0,
    playing: false,
    has_volumes: false,
    slice_axis: /** @type {number | null} */ (null),
    slice: 0.5,
    controls: /** @type {Control[]} */ ([]),
    tree: /** @type {TreeRow[]} */ ([]),
    roots: 0,
    hover: /** @type {Hit | null} */ (null),
    picked: /** @type {Hit | null} */ (null),
    marks: /** @type {{points: number[][], distance: number | null} | null} */ (null),
  };
}

export class Store {
  state = initialState();
  /** @type {{names: (keyof State)[], show: (state: State) => void}[]} */
  #watchers = [];

  /**
   * Calls `show` now, and whenever one of the named values arrives.
   * @param {(keyof State)[]} names
   * @param {(state: State) => void} show
   */
  watch(names, show) {
    this.#watchers.push({ names, show });
    show(this.state);
  }

  /** @param {Partial<State>} changes */
  update(changes) {
    Object.assign(this.state, changes);
    for (const { names, show } of this.#watchers) {
      if (names.some((name) => name in changes)) show(this.state);
    }
  }
}
