// One job. The sentences are the API's, and so the same as those of the job command.

import { doubts, el, empty, facts, note, table } from "./dom.js";
import { bytes, count, duration, exactMoney, money, number, percent, time } from "./format.js";
import { keep } from "./part.js";
import { ask, chosen, clusters, jobLink, link, linkTo } from "./site.js";

const section = (title, ...content) => el("section", {}, el("h2", {}, title), content);

function cost(job) {
  if (job.runs.length === 0 && !job.array?.runs) return null;
  if (job.cost === null) return "unpriced";
  return [money(job.cost), job.state !== "finished" && " so far", job.unpriced > 0 && `, and ${count(job.unpriced, "unpriced run")}`];
}

function bill({ charges, use }) {
  const spell = (u, amount) => (amount === null ? "–" : (u.resource === "memory" ? bytes : duration)(amount));
  const names = { cpu: "CPU time", memory: "Memory", walltime: "Walltime" };
  return el("div", { class: "pair" },
    charges.length > 0 && table([
      ["Charge", (c) => c.item, "name"],
      ["Quantity", (c) => number(c.quantity, 4), "figure"],
      ["Rate", (c) => (c.item.startsWith("factor for ") ? number(c.rate, 6) : exactMoney(c.rate)), "figure"],
      ["Amount", (c) => exactMoney(Number(c.amount.toFixed(4))), "figure"],
    ], charges, { isWide: true }),
    use.length > 0 && table([
      ["Resource", (u) => names[u.resource], "name"],
      ["Used", (u) => spell(u, u.used), "figure"],
      ["Requested", (u) => spell(u, u.requested), "figure"],
      ["", (u) => percent(u.used === null || !u.requested ? null : u.used / u.requested), "figure"],
    ], use));
}

const waiting = (w) => section("Why it waits",
  el("ul", {}, w.reasons.map((reason) => el("li", {}, reason))),
  facts([
    ["It asks for", w.requested],
    ["PBS says", w.comment && [w.comment, note(`as of ${time(w.commented_at)}`)]],
    ["PBS expects a start", time(w.estimated_start)],
  ]));

const run = (r, i) => section(`Run ${i + 1}`,
  el("p", {}, r.summary),
  facts([
    ["Waited", r.waited_seconds !== null && duration(r.waited_seconds)],
    ["Started", time(r.start)],
    ["Ended", time(r.end)],
    ["On", r.hosts.join(", ")],
    ["Cost", r.cost === null ? `unpriced: ${r.unpriced_reason}` : money(r.cost)],
  ]),
  bill(r),
  r.remarks.map((remark) => note(remark)));

const array = (job) => [
  job.array.runs > 0 && section(`The sum of ${count(job.array.runs, "run")}`, bill(job.array), note("Memory is their mean.")),
  job.runs.length > 0 && section("The first runs that did not complete", table([
    ["Subjob", (r) => jobLink(job, r.job_id, r.start)],
    ["Outcome", (r) => r.summary, "name"],
  ], job.runs)),
];

const others = (all) => section("Other jobs with this number", table([
  ["Job", (o) => [jobLink(o, o.id, o.submitted), note(o.cluster)], "name"],
  ["User", (o) => linkTo("user", o.user), "name"],
  ["Submitted", (o) => time(o.submitted)],
  ["State", (o) => o.state],
], all));

function draw(job) {
  return [
    section([`Job ${job.id} `, el("span", { class: "badge state" }, job.state)],
      el("p", { class: "summary" }, job.summary),
      doubts(job.notes),
      facts([
        ["Name", job.name], ["User", linkTo("user", job.user)], ["Project", linkTo("project", job.project)],
        ["Cluster", job.cluster], ["Queue", job.queue], ["Submitted", time(job.submitted)], ["Cost", cost(job)],
      ])),
    job.waiting && waiting(job.waiting),
    job.array ? array(job) : job.runs.map(run),
    job.others.length > 0 && others(job.others),
  ];
}

export function jobView(id) {
  document.title = `Job ${id} · qstream`;
  return keep(el("div", { id: "job", class: "wide" }), {
    load: () => ask(`jobs/${encodeURIComponent(id)}`, { ...clusters(), submitted: chosen.get("submitted") }),
    draw,
    seconds: (job) => (job.state === "finished" ? 60 : 2),
    refused: (why) => section(`Job ${id}`, empty(why, " Or is it ", link({ user: id }, "a user"), "?")),
  });
}
