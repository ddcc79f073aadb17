// The header, and the choice of a view by the address: a job, a user, a project, or everything.

import { budgets } from "./budgets.js";
import { doubts, el, empty, options } from "./dom.js";
import { jobView } from "./job.js";
import { jobs } from "./jobs.js";
import { show } from "./part.js";
import { activity, efficiency, periodBar, spend } from "./past.js";
import { licences, rejects, tiles, turns, users } from "./present.js";
import { addressOf, ask, chosen, isChosen, Refusal, site } from "./site.js";

const byId = (id) => document.getElementById(id);

const PARAMETERS = ["job", "submitted", "user", "project", "cluster", "scheduler", "from", "to", "by", "state"];

// A misspelt address must not pass for what it was meant to show.
function ignored() {
  const isKnown = ([name, value]) => PARAMETERS.includes(name) && (name !== "by" || site.status.fields.includes(value));
  const parts = [...chosen].filter((part) => !isKnown(part)).map((part) => part.join("="));
  return parts.length > 0 && el("div", { class: "wide" }, doubts([`The address has ${parts.join(" and ")}, which the page does not know, and ignores.`]));
}

function view() {
  if (chosen.get("job")) return jobView(chosen.get("job"));
  const field = ["user", "project"].find((name) => chosen.get(name));
  if (!field) {
    return [tiles(), users(), turns(), jobs({}, "finished"), licences(), budgets(), periodBar(), spend({}), activity({}), efficiency({}), rejects()];
  }
  const whose = { [field]: chosen.get(field) };
  const title = `${field === "user" ? "User" : "Project"} ${whose[field]}`;
  document.title = `${title} · qstream`;
  return [el("h2", { class: "wide title" }, title), jobs(whose, "all"), budgets(whose), periodBar(), spend(whose), activity(whose), efficiency(whose)];
}

// Each check says whose it is, unless there is only one cluster to see.
function checksOf(status) {
  const shown = status.clusters.filter(isChosen);
  const named = (cluster) => cluster.checks.map((c) => (shown.length > 1 ? { ...c, name: `${c.name} of ${cluster.cluster}` } : c));
  const ofClusters = shown.flatMap(named).filter((c) => !c.ok || shown.length <= 2);
  const modes = { off: "off", dry_run: "a dry run; no job is altered" };
  const idle = shown.length === 1 && modes[shown[0].priorities];
  return [...ofClusters, ...(idle ? [{ name: "Priorities", ok: null, detail: idle }] : []), ...status.checks];
}

function drawChecks(checks) {
  const kindOf = (check) => ({ true: "good", false: "bad" })[check.ok];
  show(byId("checks"), checks, () => checks.map((c) => el("li", { class: kindOf(c) }, el("b", {}, c.name), " ", c.detail)));
  const failing = checks.filter((check) => check.ok === false).map((check) => check.name);
  const text = failing.length > 0 ? `Needs attention: ${failing.join(", ")}` : "Healthy";
  show(byId("status"), text, () => el("span", { class: failing.length > 0 ? "bad" : "good" }, text));
}

function drawSources(status) {
  const nameOf = (source) => `${source.cluster}/${source.scheduler}`;
  const known = status.clusters.map((source) => [nameOf(source), nameOf(source)]);
  const matching = status.clusters.filter(isChosen);
  const isNarrowed = chosen.get("cluster") || known.length === 1;
  const current = isNarrowed && matching.length === 1 ? nameOf(matching[0]) : "";
  const all = known.length !== 1 || matching.length === 0 ? [["", matching.length > 0 ? "All" : "–"]] : [];
  show(byId("source"), [known, current], () => options([...all, ...known], current));
}

let isViewShown = false;

function draw(status) {
  site.status = status;
  byId("simulated").hidden = !status.simulated;
  show(byId("zone"), status.timezone, (zone) => `All times are in the zone ${zone}.`);
  drawSources(status);
  if (chosen.get("cluster") && !status.clusters.some(isChosen)) {
    const problem = `No cluster "${chosen.get("cluster")}" is known.`;
    drawChecks([{ name: "Cluster", ok: false, detail: problem }, ...status.checks]);
    if (!isViewShown) show(byId("view"), problem, () => el("section", { class: "wide" }, empty(problem, " ", el("a", { href: "./" }, "See all clusters"))));
    return;
  }
  drawChecks(checksOf(status));
  if (!isViewShown) show(byId("view"), null, () => [ignored(), view()]);
  isViewShown = true;
}

async function follow() {
  let status;
  try {
    status = await ask("status", {}, 5000);
  } catch (error) {
    const detail = error instanceof Refusal ? error.message : "does not answer; below is what was last known";
    drawChecks([{ name: "qstream", ok: false, detail }]);
  }
  setTimeout(follow, 1000);
  document.body.classList.toggle("down", !status);
  if (status) draw(status);
}

byId("source").addEventListener("change", (event) => {
  const [cluster, scheduler] = event.target.value.split("/");
  location.search = addressOf({ cluster, scheduler, user: chosen.get("user"), project: chosen.get("project") });
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const sought = byId("sought").value.trim();
  if (sought) location.search = addressOf(/^\d/.test(sought) ? { job: sought } : { user: sought });
});

follow();
