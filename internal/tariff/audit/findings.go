package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/lib/nearest"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// zoneSlack, in seconds, lets a date without a zone count as the period's end in any zone.
const zoneSlack = 14 * 60 * 60

// Finding is a sentence or two about a rule that has applied to none of the runs.
type Finding struct {
	Text string
	// IsMistake says that the bill is most likely wrong. A rule may also be idle for a good reason:
	// its queue is new, or its cluster's logs were not read.
	IsMistake bool
}

// Findings are none before the first run, when every name would look misspelt.
func (a *Audit) Findings() (findings []Finding) {
	if !a.hasSeenRun {
		return nil
	}
	for _, r := range a.unproven {
		finding := Finding{}
		if condition := a.unseen(r); condition != nil {
			finding = a.unknownName(r, *condition)
		} else if r.lostTo != nil {
			finding = alwaysLoses(r)
		} else {
			finding.Text = fmt.Sprintf("No run has all that %s names, so it never applies.", r.name)
		}
		if isForLater := r.from.UTC().Unix() >= a.period.To-zoneSlack; isForLater {
			finding.IsMistake = false
		}
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	return findings
}

// NeedsMoreRuns reports whether runs of other times, in the same clusters, could clear some finding.
func (a *Audit) NeedsMoreRuns() bool {
	return slices.ContainsFunc(a.unproven, func(r *rule) bool {
		condition := a.unseen(r)
		return condition == nil || condition.Field != "cluster" || !a.hasSeenRun
	})
}

func (a *Audit) unknownName(r *rule, condition tariff.Condition) Finding {
	text := fmt.Sprintf("No run has the %s %q, so %s never applies.", condition.Field, condition.Value, r.name)
	switch condition.Field { // for these, one sentence stands for all of their rules
	case "class":
		const format = "No run was on a host of the class %q, so its rates do not apply. Check its hosts."
		return Finding{Text: fmt.Sprintf(format, condition.Value)}
	case "cluster":
		text = fmt.Sprintf("No run is of the cluster %q, so its rates and factors do not apply.", condition.Value)
	}
	meant := nearest.Search{Wanted: condition.Value}
	closest := meant
	for value := range a.seen[condition.Field] {
		closest.Offer(value)
		if !a.isSibling(r, condition, value) {
			meant.Offer(value)
		}
	}
	if meant.IsSlip() {
		return Finding{Text: text + fmt.Sprintf(" The nearest is %.100q.", meant.Nearest), IsMistake: true}
	}
	if closest.Nearest != "" {
		text += fmt.Sprintf(" The nearest is %.100q.", closest.Nearest)
	}
	return Finding{Text: text}
}

// isSibling reports whether a real name has a rule of its own beside this one, and so is not what was meant.
// A rule of another date is rather the one that this should follow, unless the two names are numbered.
func (a *Audit) isSibling(r *rule, condition tariff.Condition, name string) bool {
	const digits = "0123456789"
	dates := a.named[tariff.Condition{Field: condition.Field, Value: name}]
	areNumbered := strings.TrimRight(name, digits) == strings.TrimRight(condition.Value, digits)
	return slices.Contains(dates, r.from) || len(dates) > 0 && areNumbered
}

func alwaysLoses(r *rule) Finding {
	const format = "%s never applies: wherever it fits, a more specific one wins, such as %s."
	text := fmt.Sprintf(format, strings.ToUpper(r.name[:1])+r.name[1:], r.lostTo)
	if r.rate.Queue != "" {
		text += " For a discount, give the queue a factor."
	}
	return Finding{Text: text, IsMistake: r.rate.Class != "" || r.rate.Queue != ""}
}
