package replay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const changesShown = 20

// change is a run that a replay would bill otherwise. One that it adds has no before, and one that it removes no after.
type change struct{ before, after *summary }

// changesBetween returns the largest first. Runs that differ only in other fields are not among them.
func changesBetween(old, rebuilt summaries) (changes []change) {
	for runID, after := range rebuilt {
		before := old[runID]
		if before == nil || before.billing != after.billing {
			changes = append(changes, change{before, after})
		}
	}
	for runID, before := range old {
		if rebuilt[runID] == nil {
			changes = append(changes, change{before: before})
		}
	}
	slices.SortFunc(changes, func(a, b change) int {
		aCost, aHours := a.size()
		bCost, bHours := b.size()
		return cmp.Or(cmp.Compare(bCost, aCost), cmp.Compare(bHours, aHours), strings.Compare(a.jobID(), b.jobID()))
	})
	return changes
}

func (c change) size() (cost, coreHours float64) {
	before := cmp.Or(c.before, &summary{})
	after := cmp.Or(c.after, &summary{})
	return math.Abs(after.cost - before.cost), math.Abs(after.coreHours - before.coreHours)
}

func (c change) jobID() string { return cmp.Or(c.after, c.before).jobID }

func (c change) String() string {
	return fmt.Sprintf("job %q: from %s to %s", c.jobID(), describe(c.before), describe(c.after))
}

func describe(run *summary) string {
	if run == nil {
		return "no run"
	}
	cost := "unpriced"
	if run.isPriced {
		cost = fmt.Sprintf("$%.2f", run.cost)
	}
	return fmt.Sprintf("%s (%.2f core-hours, %s)", run.outcome.Value(), run.coreHours, cost)
}

func (r *replay) sayChanges(changes []change) {
	if len(changes) == 0 {
		r.say("No run's cost, core-hours or outcome would change.")
		return
	}
	r.say("The cost, core-hours or outcome of %d runs would change. The largest changes:", len(changes))
	for _, c := range changes[:min(len(changes), changesShown)] {
		r.say("  %s", c)
	}
}
