// What runs and waits now.

import { bar, el, empty, note, table } from "./dom.js";
import { bytes, count, number, percent } from "./format.js";
import { card, keep } from "./part.js";
import { ask, clusters, isChosen, jobLink, linkTo, site } from "./site.js";

const UNHEARD = "No processor has reported yet.";

// The parts that need only the clusters' figures share one request.
let shared = { asked: 0 };

function clusterUsage() {
  if (Date.now() - shared.asked > 1000) shared = { asked: Date.now(), answer: ask("usage", { ...clusters(), limit: 1 }) };
  return shared.answer.then((usage) => usage.clusters.map(({ current, ...figures }) => figures));
}

const subheading = (all, cluster) => all.length > 1 && el("h3", {}, cluster.cluster);

export const tiles = () => keep(el("dl", { id: "tiles", class: "wide" }), {
  load: clusterUsage,
  draw(all) {
    const sum = (name) => all.reduce((total, cluster) => total + cluster[name], 0);
    const figure = (name) => (all.length > 0 ? number(sum(name)) : "–");
    const starts = sum("starts_last_hour");
    return [
      ["Running", figure("running"), `on ${figure("cores")} cores; ${figure("suspended")} suspended`],
      ["Queued", figure("queued"), "waiting for their turn"],
      ["Held", figure("held"), "or waiting for other jobs"],
      ["Starts out of turn", percent(starts ? sum("unfair_starts_last_hour") / starts : null), `of ${count(starts, "start")} in the last hour`],
    ].map(([name, value, remark]) => el("div", {}, el("dt", {}, name), el("dd", {}, value), el("dd", { class: "note" }, remark)));
  },
});

export const users = () => card({
  id: "users", title: "Who runs what", size: "two",
  async load(paging) {
    const { clusters: reporting, ...page } = await ask("usage", { ...clusters(), ...paging.asked });
    return { ...page, reporting: reporting.length };
  },
  draw(page, paging) {
    if (page.total === 0) return empty(page.reporting > 0 ? "No job is running, queued or held." : UNHEARD);
    const most = Math.max(...page.users.map((u) => u.running + u.suspended + u.queued));
    const figure = (heading, name) => [heading, (u) => number(u[name]), "figure"];
    return [
      table([
        ["User", (u) => [linkTo("user", u.user), page.reporting > 1 && note(u.cluster)], "name"],
        ["", (u) => bar(["c0", u.running / most], ["c1", u.suspended / most], ["waiting", u.queued / most]), "share"],
        figure("Running", "running"), figure("Suspended", "suspended"), figure("Queued", "queued"),
        figure("Held", "held"), figure("Cores", "cores"),
      ], page.users),
      paging.controls(page, "users"),
    ];
  },
});

function turnsOf(cluster) {
  if (cluster.priorities === "off") return empty("Priorities are off, so PBS's own policy decides.");
  if (cluster.next.length === 0) return empty("No job is queued.");
  const { among, measure } = cluster;
  const cause = { dry_run: "A dry run", silent: "The sink is silent" }[cluster.priorities];
  const hasShares = cluster.next.some((turn) => turn.share !== 1);
  const holder = (turn) => [
    linkTo(among, turn.holder),
    among !== "user" && note(turn.user),
    hasShares && note(`share ${number(turn.share, 3)}`),
    turn.over_budget && el("p", { class: "note trouble" }, "over budget"),
  ];
  return [
    cause && el("p", { class: "note trouble" }, `${cause}: this would be the order, but PBS is not told.`),
    table([
      ["", (_, i) => `${i + 1}.`, "place"],
      [among[0].toUpperCase() + among.slice(1), holder, "name"],
      [measure === "jobs" ? "Running" : measure, (turn) => (measure.endsWith("mem") ? bytes : number)(turn.held), "figure"],
      ["Next job", (turn) => jobLink(cluster, turn.job_id), "figure"],
    ], cluster.next),
    note("The first ten at most. A job that does not fit is passed over, and owners go first on their nodes."),
  ];
}

export const turns = () => card({
  id: "next", title: "Order of turns",
  async load() {
    const isSame = (a) => (b) => a.cluster === b.cluster && a.scheduler === b.scheduler;
    return (await clusterUsage()).map(({ cluster, scheduler, next, among, measure }) => {
      const priorities = site.status.clusters.find(isSame({ cluster, scheduler }))?.priorities ?? "off";
      return { cluster, scheduler, next, among, measure, priorities };
    });
  },
  draw: (all) => (all.length === 0 ? empty(UNHEARD) : all.map((cluster) => [subheading(all, cluster), turnsOf(cluster)])),
});

export const licences = () => card({
  id: "licences", title: "Licences in use",
  load: async () => (await clusterUsage()).map(({ cluster, licences }) => ({ cluster, licences })),
  draw(all) {
    const holders = ({ holders }) => note(holders.slice(0, 3).join(", "), holders.length > 3 && ` and ${holders.length - 3} more`);
    const tables = all.filter((cluster) => cluster.licences.length > 0).map((cluster) => [
      subheading(all, cluster),
      table([
        ["Licence", (l) => [l.name, holders(l)], "name"],
        ["In use", (l) => number(l.in_use, 1), "figure"],
        ["Wanted", (l) => number(l.wanted, 1), "figure"],
      ], cluster.licences),
    ]);
    return tables.length > 0 ? tables : empty(all.length > 0 ? "No job holds or asks for a licence." : UNHEARD);
  },
});

export const rejects = () => keep(el("div", { id: "rejects", class: "wide" }), {
  load: async () => site.status.clusters.filter((cluster) => isChosen(cluster) && cluster.rejects > 0),
  draw: (all) => all.map((cluster) => el("section", {},
    el("h2", {}, `Rejected lines of ${cluster.cluster}`),
    note(`${number(cluster.rejects)} in all. "qstream watch rejects --once" lists those of the last 30 days.`),
    cluster.latest_rejects.map((r) => el("p", {}, r.file && `${r.file}, byte ${r.offset}: `, r.reason, el("code", {}, r.line))))),
});
