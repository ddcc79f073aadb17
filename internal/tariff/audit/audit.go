// Package audit finds the rates and factors that cannot apply, by holding them against real runs.
// A misspelt name makes no error anywhere else, and the bill looks as good as any.
package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// resourceField is the field of the condition that a run holds some consumable.
const resourceField = "resource"

// Audit is not safe for concurrent use.
type Audit struct {
	tariff *tariff.Tariff
	// period is the one that is being billed. Runs of other times only tell which names are real.
	period job.Span
	// unproven are the rules that no run has shown to be sound yet.
	unproven []*rule
	// seen has the values that runs have had in each field that a rule names.
	seen map[string]map[string]bool
	// named has the dates of the rules that have each condition.
	named      map[tariff.Condition][]tariff.Date
	hasSeenRun bool
}

// rule is a factor, a rate's prices for hardware, or its price for one resource.
type rule struct {
	name       string
	conditions tariff.Conditions
	from       tariff.Date
	// rate is nil for a factor, and resource empty for hardware.
	rate     *tariff.Rate
	resource string
	// lostTo is a rate that took its place on some host.
	lostTo *tariff.Rate
}

// New returns an audit that has seen no run.
func New(t *tariff.Tariff, period job.Span) *Audit {
	a := &Audit{
		tariff: t, period: period,
		seen: map[string]map[string]bool{}, named: map[tariff.Condition][]tariff.Date{},
	}
	for i := range t.Rates {
		a.addRate(&t.Rates[i])
	}
	for i := range t.Factors {
		isOutcome := func(c tariff.Condition) bool { return c.Field == "outcome" } // the configuration has checked it
		factor := &t.Factors[i]
		conditions := slices.DeleteFunc(factor.Conditions(), isOutcome)
		a.add(&rule{name: factor.String(), conditions: conditions, from: factor.From})
	}
	for _, label := range t.Labels {
		for _, value := range label.Values() { // a department is real even while nobody in it runs a job
			a.see(label.Name, value)
		}
	}
	return a
}

func (a *Audit) addRate(rate *tariff.Rate) {
	scope := rate.Scope().Conditions()
	if rate.PricesHardware() && len(scope) > 0 {
		a.add(&rule{name: rate.String(), conditions: scope, from: rate.From, rate: rate})
	}
	for _, resource := range slices.Sorted(maps.Keys(rate.ResourceHour)) {
		conditions := append(slices.Clone(scope), tariff.Condition{Field: resourceField, Value: resource})
		name := "the price of " + resource + " in " + rate.String()
		a.add(&rule{name: name, conditions: conditions, from: rate.From, rate: rate, resource: resource})
	}
}

func (a *Audit) add(r *rule) {
	a.unproven = append(a.unproven, r)
	for _, condition := range r.conditions {
		if a.seen[condition.Field] == nil {
			a.seen[condition.Field] = map[string]bool{}
		}
		a.named[condition] = append(a.named[condition], r.from)
	}
}

func (a *Audit) see(field, value string) {
	if values := a.seen[field]; values != nil && !values[value] {
		values[strings.Clone(value)] = true
	}
}

// Observe takes a run with its labels.
func (a *Audit) Observe(run *job.Run, labels job.Attrs) {
	a.hasSeenRun = true
	if len(a.unproven) == 0 {
		return
	}
	for field := range a.seen {
		if field != "class" && field != resourceField {
			a.see(field, tariff.FieldOf(run, labels, field))
		}
	}
	for i := range run.Phases {
		held := &run.Phases[i].Allocation
		for j := range held.Hosts {
			a.observeHost(run, held, &held.Hosts[j])
		}
	}
	a.unproven = slices.DeleteFunc(a.unproven, func(r *rule) bool { return r.rate == nil && a.meets(run, labels, r) })
}

// meets reports whether a run shows that a factor can apply. One with a single condition only needs a real name.
func (a *Audit) meets(run *job.Run, labels job.Attrs, factor *rule) bool {
	if len(factor.conditions) == 1 {
		return a.unseen(factor) == nil
	}
	isUnmet := func(c tariff.Condition) bool { return tariff.FieldOf(run, labels, c.Field) != c.Value }
	return !slices.ContainsFunc(factor.conditions, isUnmet)
}

func (a *Audit) observeHost(run *job.Run, held *job.Allocation, host *job.Host) {
	classes := a.tariff.ClassesOf(host)
	for _, class := range classes {
		a.see("class", class)
	}
	for _, amounts := range [...]job.Amounts{held.Shared, host.Placed} {
		for _, amount := range amounts {
			a.see(resourceField, amount.Name)
		}
	}
	a.unproven = slices.DeleteFunc(a.unproven, func(r *rule) bool {
		fits := r.rate != nil && r.rate.Scope().Fits(run, classes)
		return fits && (r.resource == "" || held.On(host, r.resource) > 0) && a.wins(r, run, classes)
	})
}

// wins reports whether a rate that fits a host applies there, or would at its own date.
func (a *Audit) wins(r *rule, run *job.Run, classes []string) bool {
	if run.Start < a.period.From { // what it won against earlier rates says nothing of the period's
		later := *run
		later.Start = a.period.From
		run = &later
	}
	winner := a.tariff.HardwareRate(run, classes)
	if r.resource != "" {
		winner = a.tariff.ResourceRate(r.resource, run, classes)
	}
	if winner == nil || winner.Scope() == r.rate.Scope() || a.place(r.rate) < a.place(winner) {
		return true
	}
	// A rate for all else, or all else in a cluster, is meant to lose to that cluster's others.
	scope := r.rate.Scope()
	if scope.Class == "" && scope.Queue == "" && (scope.Cluster == "" || scope.Cluster == winner.Cluster) {
		return true
	}
	if r.lostTo == nil || a.place(winner) < a.place(r.lostTo) { // whatever the order of the runs
		r.lostTo = winner
	}
	return false
}

func (a *Audit) place(rate *tariff.Rate) int {
	for i := range a.tariff.Rates {
		if &a.tariff.Rates[i] == rate {
			return i
		}
	}
	return -1
}

// unseen returns the first of a rule's conditions that no run has met, or nil.
func (a *Audit) unseen(r *rule) *tariff.Condition {
	for i, condition := range r.conditions {
		if !a.seen[condition.Field][condition.Value] {
			return &r.conditions[i]
		}
	}
	return nil
}
