// The page's address, which holds all that a viewer has chosen, and the way to the API.

import { el } from "./dom.js";

export const chosen = new URLSearchParams(location.search);

// Status is the API's latest.
export const site = { status: null };

// A value that is a list gives the parameter several times, and one that is empty leaves it out.
function queryOf(parameters) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  return query;
}

export const clusters = () => ({ cluster: chosen.get("cluster"), scheduler: chosen.get("scheduler") });

export const isChosen = (source) => Object.entries(clusters()).every(([name, value]) => !value || source[name] === value);

export const apiAddress = (path, parameters = {}) => `api/v1/${path}?${queryOf(parameters)}`;

// Refusal is the API's own word, as against no answer at all.
export class Refusal extends Error {}

export async function ask(path, parameters, patience = 60_000) {
  // An address may have been opened with a password in it, and fetch takes no such one.
  const address = new URL(apiAddress(path, parameters), location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(patience) });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

// The address of another view keeps the cluster and the period.
export const addressOf = (view) => `?${queryOf({ ...clusters(), from: chosen.get("from"), to: chosen.get("to"), ...view })}`;

export const link = (view, text) => el("a", { href: addressOf(view) }, text);

export const linkTo = (field, value) => (value && (field === "user" || field === "project") ? link({ [field]: value }, value) : value);

// A number can come again, so the link has a time at which this job had it.
export const jobLink = (source, id, submitted) =>
  el("a", { href: `?${queryOf({ job: id, cluster: source.cluster, scheduler: source.scheduler, submitted })}` }, id);

// Choose changes the address without leaving the view, and has every part ask again.
export function choose(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) chosen.set(name, value);
    else chosen.delete(name);
  }
  history.replaceState(null, "", `?${chosen}`);
  dispatchEvent(new Event("chosen"));
}
