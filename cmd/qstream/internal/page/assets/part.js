// A part of the page asks the API again and again, and draws what it gets.

import { el, empty, nodes, note } from "./dom.js";
import { number } from "./format.js";
import { Refusal } from "./site.js";

const drawn = new WeakMap();

// Show draws only data that has changed, and keeps the focus on the same button or link.
export function show(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  drawn.set(node, text);
  const controls = () => [...node.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement);
  node.replaceChildren(...nodes(draw(data)));
  controls()[focused]?.focus({ preventScroll: true });
}

function hasSelection(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// Paging is the state of a list that comes in pages.
class Paging {
  offset = 0;

  constructor(limit, refresh) {
    this.limit = limit;
    this.refresh = refresh;
  }

  get asked() {
    return { limit: this.limit, offset: this.offset };
  }

  controls({ offset, limit, total }, noun) {
    if (offset === 0 && total <= limit) return null;
    const button = (text, to, isPossible) => el("button", { disabled: !isPossible, click: () => this.go(to) }, text);
    const shown = offset < total ? `${number(offset + 1)} to ${number(Math.min(offset + limit, total))}` : "None";
    return el("div", { class: "pager" },
      note(`${shown} of ${number(total)} ${noun}`),
      button("Previous", Math.max(offset - limit, 0), offset > 0),
      button("Next", offset + limit, offset + limit < total));
  }

  go(offset) {
    this.offset = offset;
    this.refresh();
  }
}

// Keep fills a node with draw(data, paging, width), for the data that load(paging) gives every few seconds.
export function keep(node, { load, draw, seconds = () => 2, limit = 12, refused = (why) => empty(why) }) {
  let timer;
  let latest = 0;
  const paging = new Paging(limit, () => refresh(true));

  async function refresh(wasAskedFor) {
    clearTimeout(timer);
    const mine = ++latest;
    const began = Date.now();
    let data, refusal;
    try {
      data = await load(paging);
    } catch (error) {
      if (error instanceof Refusal) refusal = error.message;
    }
    if (mine !== latest) return;
    // What takes a large site's server long is asked for less often.
    const rest = Math.min(10 * (Date.now() - began), 10_000);
    timer = setTimeout(refresh, data ? Math.max(1000 * seconds(data), rest) : 2000);
    node.classList.toggle("stale", !data && !refusal);
    // Drawing would take away the text that somebody is about to copy.
    const isPaused = !wasAskedFor && hasSelection(node);
    node.classList.toggle("paused", isPaused);
    if (isPaused) return;
    if (refusal) show(node, [refusal, location.search], () => refused(`${refusal[0].toUpperCase()}${refusal.slice(1)}.`));
    else if (data) show(node, [data, node.clientWidth], () => draw(data, paging, node.clientWidth));
  }

  addEventListener("chosen", () => paging.go(0));
  addEventListener("resize", () => refresh(false));
  refresh(true);
  return node;
}

export function card({ id, title, size, controls, ...how }) {
  const body = keep(el("div", { id }, empty("Loading…")), how);
  return el("section", { class: size }, el("div", { class: "heading" }, el("h2", {}, title), controls), body);
}
