// A list of jobs, of everybody or of one user or project.

import { doubts, el, empty, note, options, table } from "./dom.js";
import { duration, money, time } from "./format.js";
import { card } from "./part.js";
import { ask, choose, chosen, clusters, jobLink, link, linkTo, site } from "./site.js";

const STATES = [["all", "All"], ["running", "Running"], ["suspended", "Suspended"], ["queued", "Queued"], ["held", "Held"], ["finished", "Ended"]];

function standing(job) {
  if (job.place) return `queued at place ${job.place}`;
  return el("span", { class: job.outcome && job.outcome !== "completed" && "trouble" }, job.outcome ?? job.state);
}

function when(job) {
  if (job.end) return [time(job.end), note("ended", job.start && ` after ${duration((Date.parse(job.end) - Date.parse(job.start)) / 1000)}`)];
  return job.start ? [time(job.start), note("started")] : [time(job.submitted), job.submitted && note("submitted")];
}

const cost = (job) => (job.unpriced_reason ? ["unpriced", note(job.unpriced_reason)] : job.cost !== undefined && money(job.cost));

export function jobs(whose, usualState) {
  const state = () => chosen.get("state") ?? usualState;
  const picker = el("select", { id: "state", change: (event) => choose({ state: event.target.value }) }, options(STATES, state()));
  const isEverybodys = Object.keys(whose).length === 0;
  return card({
    id: "jobs", title: "Jobs", size: isEverybodys ? "two" : "wide", controls: el("label", {}, "State ", picker), limit: 10,
    load: (paging) => ask("jobs", { ...clusters(), ...whose, state: state(), ...paging.asked }),
    draw(page, paging) {
      if (page.total === 0) {
        const hint = whose.user && [" Names must match exactly. Or is it ", link({ project: whose.user }, "a project"), "?"];
        return [doubts(page.doubts), empty("No such job is known.", hint)];
      }
      const hasSeveralClusters = !clusters().cluster && site.status.clusters.length > 1;
      return [
        table([
          ["Job", (job) => [jobLink(job, job.id, job.start ?? job.submitted), job.name && note(job.name), hasSeveralClusters && note(job.cluster)], "name"],
          whose.user ? ["Project", (job) => linkTo("project", job.project), "name"] : ["User", (job) => linkTo("user", job.user), "name"],
          ["State", standing],
          ["Time", when, "time"],
          ["Cost", cost, "figure"],
        ], page.jobs),
        paging.controls(page, "jobs and runs"),
        doubts(page.doubts),
      ];
    },
  });
}
