import { bar, el, empty, money, number, svg, table } from "./dom.js";

const colour = (rank) => `c${rank}`;
const named = (value) => (value === "" ? "(none)" : value);

// A site without prices still has core-hours.
const measureOf = (spend) =>
  spend.total.cost > 0
    ? { name: "Cost", of: (sum) => sum.cost, spell: money }
    : { name: "Core-hours", of: (sum) => sum.coreHours, spell: (n) => number(n, 1) };

// The least of 1, 2, 2.5, 5 and 10 times a power of ten with which four steps reach the highest bar.
function gridStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  return power * [1, 2, 2.5, 5, 10].find((factor) => factor * power * 4 >= highest);
}

function when(start, step, long) {
  const day = { month: "short", day: "numeric", timeZone: "UTC" };
  const hour = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZone: "UTC" };
  const format = long && step < 86400 ? { ...day, ...hour } : step === 3600 ? hour : day;
  return new Date(start * 1000).toLocaleString("en-US", format);
}

export function chart(spend, width) {
  const measure = measureOf(spend);
  const highest = Math.max(...spend.bars.map((b) => measure.of(b.total)));
  if (highest <= 0) return [empty("No run has ended in this period.")];

  const [height, left, top, bottom] = [220, 54, 10, 24];
  const step = gridStep(highest);
  const lines = Math.ceil(highest / step);
  const y = (amount) => height - bottom - ((height - top - bottom) * amount) / (step * lines);
  const slot = (width - left) / spend.bars.length;
  const values = spend.breakdowns.find((b) => b.dimension === spend.by).top ?? [];
  const parts = [];
  for (let line = 0; line <= lines; line++) {
    const amount = line * step;
    parts.push(svg("line", { x1: left, x2: width, y1: y(amount), y2: y(amount), class: "grid" }));
    parts.push(svg("text", { x: left - 6, y: y(amount) + 4, "text-anchor": "end" }, measure.spell(amount, Number.isInteger(step) ? 0 : 2)));
  }
  // Six-hour bars are labelled at midnight only.
  const perLabel = spend.step === 21600 ? 4 : 1;
  const every = perLabel * Math.ceil(56 / (slot * perLabel));
  spend.bars.forEach((b, i) => {
    const x = left + i * slot;
    let below = 0;
    const block = (kind, name, amount) => {
      const path = `M${x + slot * 0.1},${y(below)}h${slot * 0.8}V${y((below += amount))}h${-slot * 0.8}z`;
      parts.push(svg("path", { d: path, class: kind }, svg("title", {}, `${when(b.start, spend.step, true)} UTC\n${name}: ${measure.spell(amount)}`)));
    };
    values.forEach((value, rank) => block(colour(rank), named(value.value), measure.of(b.parts[rank])));
    block("others", "Others", Math.max(measure.of(b.total) - below, 0));
    if (Math.floor(b.start / spend.step) % every === 0 && x < width - 40) {
      parts.push(svg("text", { x: x + slot * 0.1, y: height - 6 }, when(b.start, spend.step)));
    }
  });
  const label = `${measure.name} by ${spend.by}, ${measure.spell(measure.of(spend.total))} in all. The tables below give the figures.`;
  return [
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, parts),
    el("p", { class: "note" }, `${measure.name} by the end of each run, in UTC.`, spend.total.unpriced > 0 && ` ${number(spend.total.unpriced)} runs are unpriced.`),
  ];
}

export function breakdowns(spend) {
  const measure = measureOf(spend);
  return spend.breakdowns.filter((b) => b.top).map((b) => {
    const rows = b.top.map((share, rank) => [named(share.value), share.sum, b.dimension === spend.by ? colour(rank) : "plain"]);
    if (b.others.runs > 0) rows.push([b.approximate ? "Others (about)" : "Others", b.others, "others"]);
    const largest = Math.max(...rows.map(([, sum]) => measure.of(sum)));
    return table([
      [b.dimension, ([name]) => name, "name"],
      ["", ([, sum, kind]) => bar([kind, measure.of(sum) / largest]), "share"],
      [measure.name, ([, sum]) => measure.spell(measure.of(sum)), "figure"],
    ], rows);
  });
}
