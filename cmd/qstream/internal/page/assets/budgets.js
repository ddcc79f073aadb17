// The budgets whose periods are running.

import { bar, doubts, el, empty, note, table } from "./dom.js";
import { bound, count, money } from "./format.js";
import { card } from "./part.js";
import { ask, linkTo, site } from "./site.js";

function used(budget) {
  const whole = Math.max(budget.amount, budget.spent + budget.accruing);
  const percent = budget.amount > 0 ? `${Math.floor((100 * (budget.spent + budget.accruing)) / budget.amount)}% used` : "used up";
  return [
    el("div", { class: "track" }, bar([budget.over ? "over" : "c0", budget.spent / whole], ["waiting", budget.accruing / whole])),
    el("p", { class: budget.over ? "note trouble" : "note" }, percent, budget.over && ", over budget", budget.unpriced > 0 && `, and ${count(budget.unpriced, "unpriced run")}`),
  ];
}

const period = (budget) => note(budget.from ? `from ${bound(budget.from)}` : "always", budget.to && `, before ${bound(budget.to)}`);

const forecast = (budget) =>
  (budget.forecast === null ? "–" : el("span", { class: budget.forecast > budget.amount && "trouble" }, money(budget.forecast)));

// Whose has a user or a project, or neither for everybody's.
export function budgets(whose = {}) {
  const [[field, value] = []] = Object.entries(whose);
  return site.status.has_budgets && card({
    id: "budgets", title: "Budgets", size: "wide", limit: 10,
    async load(paging) {
      const page = await ask("budgets", { value, period: "present", ...paging.asked });
      const ofField = page.budgets.filter((budget) => !field || budget.field === field);
      return { ...page, budgets: ofField.map(({ at, ...figures }) => figures) };
    },
    draw(page, paging) {
      const reasons = new Set(page.budgets.flatMap((budget) => budget.doubts ?? []));
      const figure = (heading, name) => [heading, (budget) => money(budget[name]), "figure"];
      return [
        page.budgets.length === 0 ? empty(field ? `This ${field} has no budget of its own today.` : "No budget is known for today.") : table([
          [page.budgets[0].field, (budget) => [linkTo(budget.field, budget.value), period(budget)], "name"],
          ["Used", used, "gauge"],
          figure("Amount", "amount"), figure("Spent", "spent"), figure("Accruing", "accruing"),
          ["Forecast", forecast, "figure"],
        ], page.budgets),
        paging.controls(page, "budgets"),
        doubts([...page.doubts, ...[...reasons].map((reason) => `Note that ${reason}.`)]),
        page.budgets.length > 0 && site.status.clusters.length > 1 && note("Budgets are for all clusters together."),
      ];
    },
  });
}
