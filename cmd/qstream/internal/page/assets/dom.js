// Everything on the page is built here, from elements and text nodes. No string ever becomes markup.

const isShown = (child) => child !== null && child !== false && child !== undefined;

export const nodes = (...children) => children.flat(Infinity).filter(isShown);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "width") node.style.width = value;
    else if (typeof value === "function") node.addEventListener(name, value);
    else if (isShown(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...nodes(children));
  return node;
}

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const empty = (...text) => el("p", { class: "empty" }, text);

export const note = (...text) => el("p", { class: "note" }, text);

export const doubts = (sentences) =>
  sentences.length > 0 && el("ul", { class: "doubts" }, sentences.map((sentence) => el("li", {}, sentence)));

// A column is its heading, a function of the row, and perhaps a class. In a narrow card,
// the rows of a table with many columns become blocks, in which each cell repeats its heading.
export function table(someColumns, rows, { isWide } = {}) {
  const columns = someColumns.filter(isShown);
  const cells = (row, i) => columns.map(([name, cell, kind]) => el("td", { class: kind, "data-label": name }, cell(row, i)));
  return el("table", { class: (isWide || columns.length > 4) && "stacks" },
    el("thead", {}, el("tr", {}, columns.map(([name, , kind]) => el("th", { scope: "col", class: kind }, name)))),
    el("tbody", {}, rows.map((row, i) => el("tr", { class: row.kind }, cells(row, i)))));
}

// Facts are pairs of a name and a value. One without a value is left out.
export const facts = (pairs) =>
  el("dl", { class: "facts" }, pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));

// Each part of a bar is a class and its share of the whole width.
export const bar = (...parts) =>
  el("div", { class: "bar", "aria-hidden": "true" },
    parts.filter(([, share]) => share > 0).map(([kind, share]) => el("span", { class: kind, width: `${100 * share}%` })));

// Options are pairs of a value and its text.
export const options = (pairs, chosen) => pairs.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
