"use strict";
const element = (id) => document.getElementById(id);
const grid = element("grid"), filter = element("filter"), page = element("page");
const pageSize = Number(grid.dataset.pageSize);

// Each line is a card's markup, in which all text is already escaped.
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const cards = element("cards").textContent.split("\n").filter(Boolean).map((markup) => {
  const [, status, path] = markup.match(/^<li class="(\w+)" title="([^"]*)"/);
  return { markup, status, path };
}).sort((a, b) => byName(a.path, b.path));
let matches = cards;

const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };
const folded = (text) => text.normalize().toLowerCase();

/** What the filter looks through: the path, and the cause or warning. */
function textOf(card) {
  const note = card.markup.match(/<p [^>]*>([^<]*)/)?.[1] ?? "";
  return folded(`${card.path} ${note}`.replace(/&[^;]+;/g, (entity) => ENTITIES[entity]));
}

function show(wanted) {
  const last = Math.max(Math.ceil(matches.length / pageSize), 1);
  const number = Math.min(Math.max(Math.trunc(wanted) || 1, 1), last);
  const shown = matches.slice((number - 1) * pageSize, number * pageSize);
  grid.innerHTML = shown.map((card) => card.markup).join("");
  page.value = number;
  page.max = element("last").textContent = last;
  element("pages").hidden = last === 1;
  element("previous").disabled = number === 1;
  element("next").disabled = number === last;
  element("none").hidden = matches.length > 0;
  element("count").textContent = `${matches.length.toLocaleString("en")} of ${cards.length.toLocaleString("en")}`;
}

function turnTo(number) {
  show(number);
  scrollTo(0, 0);
}

function applyFilter() {
  const status = filter.elements.status.value;
  const words = folded(filter.elements.words.value).split(/\s+/).filter(Boolean);
  const has = (card) => words.every((word) => (card.text ??= textOf(card)).includes(word));
  matches = cards.filter((card) => (!status || card.status === status) && has(card));
}

filter.addEventListener("submit", (event) => event.preventDefault());
filter.addEventListener("input", () => {
  applyFilter();
  turnTo(1);
});
page.addEventListener("change", () => turnTo(Number(page.value)));
element("previous").addEventListener("click", () => turnTo(Number(page.value) - 1));
element("next").addEventListener("click", () => turnTo(Number(page.value) + 1));

// Moving across a picture goes through the model's views, whose files are numbered.
grid.addEventListener("mousemove", (event) => {
  const link = event.target.closest("[data-views]");
  if (!link) return;
  const views = Number(link.dataset.views), box = link.getBoundingClientRect();
  const view = Math.min(Math.max(Math.floor((views * (event.clientX - box.left)) / box.width), 0), views - 1);
  const source = link.href.replace(/\d+(?=\.\w+$)/, (digits) => String(view).padStart(digits.length, "0"));
  if (source !== link.href) link.href = link.firstChild.src = source;
});

// On the way back from a picture, the browser has refilled the fields by now.
addEventListener("pageshow", () => {
  applyFilter();
  show(Number(page.value));
});
