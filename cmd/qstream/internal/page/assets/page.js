import { bar, duration, el, empty, money, number, setCurrency, table } from "./dom.js";
import { breakdowns, chart } from "./spend.js";

const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const shown = new Map();

// A part is drawn again only when its data changes, so that a selection or a tooltip survives.
function show(id, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(id) !== text) {
    shown.set(id, text);
    byId(id).replaceChildren(...[draw(data)].flat());
  }
}

function choices(id, values, chosen) {
  show(id, [values, chosen], () => values.map((value) => el("option", value === chosen ? { selected: "" } : {}, value)));
}

function tiles([present, spend]) {
  const count = (name) => (present ? number(present.total[name]) : "–");
  const starts = present?.fairness;
  return [
    ["Running", count("running"), `${count("cores")} cores`],
    ["Queued", count("queued"), `${count("suspended")} suspended`],
    ["Spend in the period", money(spend.cost), `${number(spend.runs)} runs, ${number(spend.coreHours)} core-hours`],
    ["Starts out of turn", starts?.all ? `${number((100 * starts.unfair) / starts.all)}%` : "–", starts?.all ? `of the last ${number(starts.all)}` : "no start seen yet"],
  ].map(([name, value, note]) => el("div", {}, el("dt", {}, name), el("dd", {}, value), el("dd", { class: "note" }, note)));
}

function users(present) {
  if (!present?.users) return empty(present ? "No job is running or waiting." : "Waiting for a processor to report.");
  const rows = [...present.users];
  if (present.otherUsers) rows.push({ ...present.others, user: `${present.otherUsers} others` });
  const most = Math.max(...rows.map((u) => u.running + u.suspended + u.queued));
  return table([
    ["User", (u) => u.user, "name"],
    ["", (u) => bar(["c0", u.running / most], ["c1", u.suspended / most], ["waiting", u.queued / most]), "share"],
    [[el("i", { class: "c0" }), "Running"], (u) => number(u.running), "figure"],
    [[el("i", { class: "c1" }), "Suspended"], (u) => number(u.suspended), "figure roomy"],
    [[el("i", { class: "waiting" }), "Queued"], (u) => number(u.queued), "figure"],
    ["Cores", (u) => number(u.cores), "figure roomy"],
  ], rows);
}

function next([turns, among, measure]) {
  if (!turns) return empty("Nobody is waiting.");
  const hasShares = turns.some((t) => t.share !== 1);
  const columns = [
    ["", (_, i) => `${i + 1}.`, "place"],
    [among[0].toUpperCase() + among.slice(1), (t) => [t.holder, t.overBudget && el("div", { class: "trouble" }, "over budget")], "name"],
    among !== "user" && ["User", (t) => t.user, "name"],
    [measure === "jobs" ? "Running" : measure, (t) => number(t.held), "figure"],
    hasShares && ["Share", (t) => number(t.share, 3), "figure"],
    ["Next job", (t) => t.jobID, "figure"],
  ];
  const rule = `By ${measure === "jobs" ? "running jobs" : measure}${hasShares ? " for each share" : " alone"}.`;
  return [table(columns.filter(Boolean), turns), el("p", { class: "note" }, rule, " A job that does not fit is passed over.")];
}

function licences(all) {
  if (!all) return empty("No job holds or asks for a licence.");
  return table([
    ["Licence", (l) => [l.name, el("div", { class: "note" }, (l.holders ?? []).join(", "), l.others > 0 && ` and ${l.others} more`)], "name"],
    ["In use", (l) => number(l.inUse, 1), "figure"],
    ["Wanted", (l) => number(l.wanted, 1), "figure"],
  ], all);
}

function latest(runs) {
  if (!runs) return empty("No run has ended yet.");
  const ended = (r) => new Date(r.end * 1000).toLocaleString("en-GB", { dateStyle: Date.now() / 1000 - r.end > 86400 ? "medium" : undefined, timeStyle: "medium" });
  return table([
    ["Ended", ended, "roomy"],
    ["Job", (r) => r.jobID],
    ["Name", (r) => r.name, "name"],
    ["User", (r) => r.user, "name"],
    ["Outcome", (r) => el("span", { class: r.outcome === "completed" ? "" : "trouble" }, r.outcome), "roomy"],
    ["Ran", (r) => (r.start > 0 ? duration(r.end - r.start) : "–"), "figure roomy"],
    ["Cost", (r) => (r.cost === null ? el("span", { title: r.unpriced }, "unpriced") : money(r.cost)), "figure"],
  ], runs);
}

function rejects([count, lines]) {
  return [
    el("p", { class: "note" }, `${number(count)} in all; "qstream watch rejects --once" lists them.`),
    ...(lines ?? []).map((r) => el("p", {}, r.file && `${r.file}, byte ${r.offset}: `, r.reason, el("code", {}, r.line))),
  ];
}

function setStatus(ok, text) {
  show("status", [ok, text], () => el("span", { class: ok ? "good" : "bad" }, text));
}

function draw(state) {
  const { present, past } = state;
  setCurrency(past.currency);
  const nameOf = (source) => `${source.cluster}/${source.scheduler}`;
  choices("source", [...new Set([...(state.sources ?? []), state.source].map(nameOf))], nameOf(state.source));
  choices("by", past.spend.breakdowns.map((b) => b.dimension), past.spend.by);
  byId("period").value = past.spend.period;
  byId("simulated").hidden = !state.simulated;
  byId("rejects-section").hidden = past.rejectCount === 0;

  const failing = state.checks.filter((check) => !check.ok);
  if (failing.length > 0) setStatus(false, `Needs attention: ${failing.map((check) => check.name).join(", ")}`);
  else setStatus(true, past.loaded < 1 ? `Healthy; history ${Math.floor(100 * past.loaded)}% loaded` : "Healthy");
  show("checks", state.checks, (checks) => checks.map((c) => el("li", { class: c.ok ? "good" : "bad" }, el("b", {}, c.name), " ", c.detail)));
  show("tiles", [present, past.spend.total], tiles);
  show("users", present, users);
  show("next", [present?.next, present?.among, present?.measure], next);
  show("licences", present?.licences, licences);
  show("chart", [past.spend, byId("chart").clientWidth], ([spend, width]) => chart(spend, width));
  show("breakdowns", past.spend, breakdowns);
  show("latest", past.latest, latest);
  show("rejects", [past.rejectCount, past.rejects], rejects);
}

async function refresh() {
  const asked = query.toString();
  let state;
  try {
    const response = await fetch(`state.json?${asked}`, { signal: AbortSignal.timeout(5000) });
    state = await response.json();
  } catch {
    setStatus(false, "No answer from qstream; showing what was last known");
  }
  document.body.classList.toggle("stale", !state);
  if (state && asked === query.toString()) draw(state);
}

// The choices are kept in the address, so that a view can be bookmarked.
function onChoice(id, toQuery) {
  byId(id).addEventListener("change", (event) => {
    for (const [name, value] of Object.entries(toQuery(event.target.value))) query.set(name, value);
    history.replaceState(null, "", `?${query}`);
    refresh();
  });
}
onChoice("source", (name) => ({ cluster: name.split("/")[0], scheduler: name.split("/")[1] }));
onChoice("period", (period) => ({ period }));
onChoice("by", (by) => ({ by }));

async function follow() {
  await refresh().finally(() => setTimeout(follow, 1000));
}
follow();
