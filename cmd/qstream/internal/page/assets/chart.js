// A chart of stacked bars.

import { svg } from "./dom.js";

// The room that a character of a label takes, at most.
const CHARACTER = 8;

// The least of 1, 2, 2.5, 5 and 10 times a power of ten with which four steps reach the highest bar.
function gridStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  return power * [1, 2, 2.5, 5, 10].find((factor) => factor * power * 4 >= highest);
}

// A bar has a label and parts, each with a class, an amount and a title. Spell gives the labels of the axis.
export function chart({ bars, spell, description, width, height = 200 }) {
  const highest = Math.max(0, ...bars.map((bar) => bar.parts.reduce((sum, part) => sum + part.amount, 0)));
  if (highest === 0) return null;
  const step = gridStep(highest);
  const lines = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
  const [top, bottom] = [10, 24];
  const left = 8 + CHARACTER * Math.max(...lines.map((amount) => spell(amount).length));
  const y = (amount) => height - bottom - ((height - top - bottom) * amount) / lines.at(-1);
  const slot = (width - left) / bars.length;
  const labelWidth = CHARACTER * bars[0].label.length + 8;
  const barsPerLabel = Math.ceil(labelWidth / slot);

  const grid = lines.map((amount) => [
    svg("line", { x1: left, x2: width, y1: y(amount), y2: y(amount), class: "grid" }),
    svg("text", { x: left - 6, y: y(amount) + 4, "text-anchor": "end" }, spell(amount)),
  ]);
  const columns = bars.map((bar, i) => {
    const x = left + (i + 0.1) * slot;
    let below = 0;
    const blocks = bar.parts.filter((part) => part.amount > 0).map((part) => {
      const path = `M${x},${y(below)}h${slot * 0.8}V${y(below + part.amount)}h${-slot * 0.8}z`;
      below += part.amount;
      return svg("path", { d: path, class: part.kind }, svg("title", {}, `${bar.label}\n${part.title}`));
    });
    const hasLabel = i % barsPerLabel === 0 && x + labelWidth - 8 <= width;
    return [blocks, hasLabel && svg("text", { x, y: height - 6 }, bar.label)];
  });
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, grid, columns);
}
