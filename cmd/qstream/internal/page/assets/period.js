// The period that the past is shown for. Its days are the server's, and are only counted here as if they were UTC's.

import { el, options } from "./dom.js";
import { choose, chosen, site } from "./site.js";

const DAY = 86_400_000;

const dayOf = (milliseconds) => new Date(milliseconds).toISOString().slice(0, 10);

const daysAfter = (day, days) => dayOf(Date.parse(day) + days * DAY);

function monthsAfter(day, months) {
  const [year, month] = day.split("-").map(Number);
  return dayOf(Date.UTC(year, month - 1 + months, 1));
}

const today = () => site.status.now.slice(0, 10);

const lastDays = (days) => ({ from: daysAfter(today(), 1 - days), to: daysAfter(today(), 1) });

// To is the first moment after the period. Without a choice it follows the calendar.
export function period() {
  if (!chosen.get("from") && !chosen.get("to")) return lastDays(7);
  const to = chosen.get("to") ?? lastDays(1).to;
  return { from: chosen.get("from") ?? monthsAfter(to, -12), to };
}

// Month is that of the period, as in 2026-11, if it is just one.
export function month({ from, to }) {
  const isWhole = /^\d{4}-\d\d(-01)?$/.test(from) && [monthsAfter(from, 1), monthsAfter(from, 1).slice(0, 7)].includes(to);
  return isWhole && from.slice(0, 7);
}

// StepsOf takes the bounds as the API gives them back, and names each day or month as it does.
export function stepsOf({ from, to }) {
  const isDaily = Date.parse(to) - Date.parse(from) <= 100 * DAY;
  const names = [];
  for (let day = from.slice(0, 10); `${day}T00:00:00` < to.slice(0, 19) && names.length < 140; day = isDaily ? daysAfter(day, 1) : monthsAfter(day, 1)) {
    names.push(isDaily ? day : day.slice(0, 7));
  }
  return { field: isDaily ? "end_day" : "end_month", names };
}

export function periodControls() {
  const keyOf = ({ from, to }) => `${from} ${to}`;
  const months = Array.from({ length: 24 }, (_, ago) => ({ from: monthsAfter(today(), -ago), to: monthsAfter(today(), 1 - ago) }));
  const nameOf = ({ from }) => new Date(from).toLocaleString("en-US", { month: "long", year: "numeric", timeZone: "UTC" });
  const offered = [
    [keyOf(lastDays(1)), "Today"], [keyOf(lastDays(7)), "Last 7 days"], [keyOf(lastDays(30)), "Last 30 days"],
    [keyOf({ from: months[11].from, to: months[0].to }), "Last 12 months"],
    ...months.map((span) => [keyOf(span), nameOf(span)]),
  ];
  const picker = el("select", { id: "period" });
  const first = el("input", { id: "first-day", type: "date" });
  const last = el("input", { id: "last-day", type: "date" });

  function reflect() {
    const { from, to } = period();
    const isOffered = offered.some(([key]) => key === keyOf(period()));
    picker.replaceChildren(...options(isOffered ? offered : [[keyOf(period()), "Other"], ...offered], keyOf(period())));
    if (document.activeElement === first || document.activeElement === last) return; // a date is being typed
    const isDay = (text) => /^\d{4}-\d\d(-\d\d)?$/.test(text) && !Number.isNaN(Date.parse(text));
    first.value = isDay(from) ? daysAfter(from, 0) : "";
    last.value = isDay(to) ? daysAfter(to, -1) : "";
  }
  picker.addEventListener("change", () => {
    const [from, to] = picker.value.split(" ");
    choose({ from, to });
  });
  for (const input of [first, last]) {
    input.addEventListener("change", () => first.value && last.value && choose({ from: first.value, to: daysAfter(last.value, 1) }));
  }
  addEventListener("chosen", reflect);
  reflect();
  return [el("label", {}, "Period ", picker), el("label", {}, "First day ", first), el("label", {}, "Last day ", last)];
}
