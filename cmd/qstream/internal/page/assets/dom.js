// Everything on the page is built here, from elements and text nodes. No string ever becomes markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "width") node.style.width = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const empty = (text) => el("p", { class: "empty" }, text);

// A column is its heading, a function of the row, and perhaps a class.
export const table = (columns, rows) =>
  el("table", {},
    el("thead", {}, el("tr", {}, columns.map(([name, , kind = ""]) => el("th", { scope: "col", class: kind }, name)))),
    el("tbody", {}, rows.map((row, i) =>
      el("tr", {}, columns.map(([, cell, kind = ""]) => el("td", { class: kind }, cell(row, i)))))));

// Each part of a bar is a class and its share of the whole width.
export const bar = (...parts) =>
  el("div", { class: "bar", "aria-hidden": "true" },
    parts.filter(([, share]) => share > 0).map(([kind, share]) => el("span", { class: kind, width: `${100 * share}%` })));

export const number = (n, digits = 0) => n.toLocaleString("en-US", { maximumFractionDigits: digits });

let currency = "USD";

export function setCurrency(code) {
  currency = code;
}

export function money(n, digits = n >= 100 ? 0 : 2) {
  return n.toLocaleString("en-US", { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${number(seconds / 3600, 1)} h` : `${Math.round(seconds / 86400)} days`;
}
