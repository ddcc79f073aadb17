// What was spent and used in a period, by everybody or by one user or project.

import { chart } from "./chart.js";
import { doubts, el, empty, note, options, table } from "./dom.js";
import { bound, cents, count, duration, money, number, percent, shortMoney, shortNumber, time } from "./format.js";
import { card } from "./part.js";
import { month, period, periodControls, stepsOf } from "./period.js";
import { apiAddress, ask, choose, chosen, clusters, isChosen, linkTo, Refusal, site } from "./site.js";

// This is the number of colours in the style sheet.
const COLOURS = 7;
const seconds = () => 5;

const filtersOf = (whose) => Object.entries(whose).map(([field, value]) => `${field}=${value}`);

// A user's runs are not divided by user.
const fieldsFor = (whose) => site.status.fields.filter((field) => !(field in whose));

export const periodBar = () => el("div", { class: "wide heading title" }, el("h2", {}, "The past"), periodControls());

// For runs that it no longer keeps, the server reads all of history. That is for a download, and not for each refresh.
function checkIsKept({ from }) {
  const since = site.status.clusters.filter(isChosen).map((cluster) => cluster.kept_since ?? "").sort().at(-1);
  if (since && from < since) throw new Refusal(`this server keeps only the runs since ${time(since)}`);
}

async function loadSpend(asked, paging) {
  checkIsKept(asked);
  const [page, top] = await Promise.all([ask("spend", { ...asked, ...paging.asked }), ask("spend", { ...asked, limit: COLOURS })]);
  const values = top.rows.map((row) => row.group[asked.by]);
  const steps = stepsOf(page);
  const ofTop = [...asked.where, ...values.map((value) => `${asked.by}=${value}`)];
  const [totals, parts] = await Promise.all([
    ask("spend", { ...asked, by: steps.field, limit: 1000 }),
    ask("spend", { ...asked, by: `${steps.field},${asked.by}`, where: ofTop, limit: 1000 }),
  ]);
  return { asked, page, values, steps, totals: totals.rows, parts: parts.rows };
}

function spendChart({ asked, page, values, steps, totals, parts }, width) {
  // A site without prices still has core-hours.
  const measure = page.sum.cost > 0
    ? { name: "Cost", of: (row) => row?.cost ?? 0, spell: money, short: shortMoney }
    : { name: "Core-hours", of: (row) => row?.core_hours ?? 0, spell: (n) => number(n, 1), short: shortNumber };
  const bars = steps.names.map((label) => {
    const isOfStep = (row) => row.group[steps.field] === label;
    const part = (kind, name, amount) => ({ kind, amount, title: `${name}: ${measure.spell(amount)}` });
    const named = values.map((value, rank) => part(`c${rank}`, value, measure.of(parts.find((row) => isOfStep(row) && row.group[asked.by] === value))));
    const rest = named.reduce((left, { amount }) => left - amount, measure.of(totals.find(isOfStep)));
    return { label, parts: [...named, part("others", "Others", rest > 1e-6 ? rest : 0)] };
  });
  const description = `${measure.name} by ${asked.by}, for each ${steps.field.slice("end_".length)}`;
  const drawn = chart({ bars, spell: measure.short, description, width });
  return drawn && [note(`${description}.`), drawn];
}

// The rows always add up to the total: what is on other pages has a row, and so has a cent that rounding leaves.
function closingRows(page) {
  const left = (amount) => page.rows.reduce((rest, row) => rest - amount(row), amount(page.sum));
  const restOfCost = left((row) => cents(row.cost ?? 0)) / 100;
  const others = page.total - page.rows.length;
  const total = { ...page.sum, label: "Total", kind: "total" };
  if (others === 0) return restOfCost === 0 ? [total] : [{ label: "Rounding", cost: restOfCost }, total];
  const rest = { jobs: left((row) => row.jobs), core_hours: Math.max(left((row) => row.core_hours), 0), unpriced: left((row) => row.unpriced) };
  return [{ ...rest, cost: rest.unpriced === rest.jobs ? null : restOfCost, label: `${number(others)} on other pages` }, total];
}

function spendTable({ asked, page, values }) {
  function name(row) {
    if (row.label) return row.label;
    const rank = values.indexOf(row.group[asked.by]);
    return [el("i", { class: rank < 0 ? "others" : `c${rank}` }), linkTo(asked.by, row.group[asked.by])];
  }
  const cost = (row) => [money(row.cost), row.cost !== null && row.unpriced > 0 && note(`and ${count(row.unpriced, "unpriced run")}`)];
  return table([
    [asked.by, name, "name"],
    ["Runs", (row) => row.jobs !== undefined && number(row.jobs), "figure"],
    ["Core-hours", (row) => row.jobs !== undefined && number(row.core_hours, 1), "figure"],
    ["Cost", cost, "figure"],
  ], [...page.rows, ...closingRows(page)]);
}

function downloads({ from, to, ...grouping }) {
  const download = (path, parameters, text) => el("a", { href: apiAddress(path, parameters) }, text);
  const whole = month({ from, to });
  return el("p", { class: "note downloads" },
    download("spend", { ...grouping, from, to, format: "csv" }, "Download this table (CSV)"),
    whole && download("statement", { ...grouping, month: whole }, `Download the statement for ${whole} (Excel)`),
    whole ? "A statement has all the time used in the month, also by runs that go on, and takes longer to make." : "For a statement, choose a month.");
}

function drawSpend(data, paging, width) {
  const { page } = data;
  const bounds = el("p", {}, `Runs that ended from ${time(page.from)} to before ${time(page.to)}, in ${page.timezone}. Those that go on are not among them.`);
  if (page.sum.jobs === 0) return [bounds, doubts(page.doubts), empty("No such run is known.")];
  return [bounds, doubts(page.doubts), spendChart(data, width), spendTable(data), paging.controls(page, "rows"), downloads(data.asked)];
}

export function spend(whose) {
  const fields = fieldsFor(whose);
  const by = () => (fields.includes(chosen.get("by")) ? chosen.get("by") : fields[0]);
  const picker = el("select", { id: "by", change: (event) => choose({ by: event.target.value }) }, options(fields.map((field) => [field, field]), by()));
  const asked = () => ({ ...clusters(), ...period(), by: by(), where: filtersOf(whose) });
  return card({
    id: "spend", title: "Spend", size: "wide", controls: el("label", {}, "By ", picker), seconds, limit: 10,
    load: (paging) => loadSpend(asked(), paging),
    draw: drawSpend,
    refused: (why) => [empty(why), downloads(asked())],
  });
}

function drawActivity({ step, cpus, steps, doubts: reasons }, _, width) {
  const labelOf = (s) => (step === "hour" ? time(s.from).slice(0, 16) : bound(s.from).slice(0, step === "day" ? 10 : 7));
  const barsOf = (parts) => steps.map((s) => ({ label: labelOf(s), parts: parts(s) }));
  const inUse = cpus ? `Utilisation of ${number(cpus)} CPUs` : "Cores in use, on average";
  const cores = chart({
    bars: barsOf((s) => [{ kind: "c0", amount: s.utilisation ?? s.mean_cores, title: `${number(s.mean_cores, 1)} cores` }]),
    spell: cpus ? percent : shortNumber, description: inUse, width, height: 150,
  });
  const longest = Math.max(0, ...steps.map((s) => s.wait_p95));
  const [unit, length] = longest > 7200 ? ["h", 3600] : ["min", 60];
  const waits = chart({
    bars: barsOf((s) => [
      { kind: "c0", amount: s.wait_p50 / length, title: `Half of ${count(s.starts, "start")} waited up to ${duration(s.wait_p50)}` },
      { kind: "waiting", amount: (s.wait_p95 - s.wait_p50) / length, title: `95% waited up to ${duration(s.wait_p95)}` },
    ]),
    spell: (amount) => `${shortNumber(amount)} ${unit}`, description: "Waits", width, height: 150,
  });
  return [
    doubts(reasons),
    note(`${inUse}, for each ${step}.`, !cpus && " The cluster's size is not known here (nodes.capacity)."),
    cores ?? empty("No run is known to have held a core."),
    note("Waits of the runs that started: ", el("i", { class: "c0" }), "the median, and ", el("i", { class: "waiting" }), "the 95th percentile."),
    waits ?? empty("No run is known to have waited."),
  ];
}

export const activity = (whose) => card({
  id: "activity", title: "Utilisation and waits", size: "two", seconds,
  load: () => ask("activity", { ...clusters(), ...period(), ...whose }),
  draw: drawActivity,
});

export function efficiency(whose) {
  const by = fieldsFor(whose)[0];
  return card({
    id: "efficiency", title: "Least efficient use", seconds, limit: 8,
    async load(paging) {
      checkIsKept(period());
      return ask("spend", { ...clusters(), ...period(), by, where: filtersOf(whose), sort: "idle_core_hours", ...paging.asked });
    },
    draw: (page, paging) => (page.sum.cpu_efficiency === null ? empty("No run of the period tells its CPU time.") : [
      table([
        [by, (row) => linkTo(by, row.group[by]), "name"],
        ["Idle core-hours", (row) => (row.cpu_efficiency === null ? "–" : number(row.idle_core_hours)), "figure"],
        ["CPU used", (row) => percent(row.cpu_efficiency), "figure"],
        ["Memory used", (row) => percent(row.memory_efficiency), "figure"],
      ], page.rows),
      paging.controls(page, "rows"),
      page.doubts.length > 0 && el("p", { class: "note trouble" }, "The doubts of the spend above hold here too."),
    ]),
  });
}
