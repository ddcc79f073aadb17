package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

// takenNames are the keys of a factor and the columns of a report or statement that are no field of a document.
var takenNames = []string{
	"factor", "effective_from", "end_day", "end_month", "item", "quantity", "rate", "amount", "jobs",
}

// checkTariff finds what is wrong whatever the runs are. What only they can show is left to tariff/audit.
func (p *problems) checkTariff(c *Config) {
	p.requireOneOf("costs.exclusive", string(c.Costs.Exclusive),
		string(job.ExclusiveHeld), string(job.ExclusiveRequested))
	p.checkCurrency(&c.Costs)
	p.checkRates(c.Costs.Rates, c.Nodes)
	p.checkFactors(c.Costs.Factors, c.Labels)
	for _, name := range c.LabelNames() {
		p.checkLabel(name, c.Labels[name])
	}
	p.checkCapacity(c.Nodes)
}

func (p *problems) checkCurrency(costs *tariff.Costs) {
	p.require(currencyCode.MatchString(costs.Currency),
		"costs.currency: %q is not a code of three letters, such as EUR", costs.Currency)
	p.require(costs.Currency != job.USD || len(costs.USDRates) == 0,
		"costs.usd_rates: they convert dollars into costs.currency, which is USD; set it, or remove them")
	hasRate := map[tariff.Date]bool{}
	for _, rate := range costs.USDRates {
		p.require(rate.Rate > 0, "costs.usd_rates: each needs a rate above 0; look for a stray dash")
		p.require(!hasRate[rate.From], "costs.usd_rates: two have the same effective_from (%q); keep one", rate.From)
		hasRate[rate.From] = true
	}
}

func (p *problems) checkRates(rates []tariff.Rate, nodes nodeclass.Nodes) {
	byScope := map[tariff.Scope][]*tariff.Rate{}
	var scopes []tariff.Scope
	for i := range rates {
		rate := &rates[i]
		p.checkRate(rate)
		if byScope[rate.Scope()] == nil {
			scopes = append(scopes, rate.Scope())
		}
		byScope[rate.Scope()] = append(byScope[rate.Scope()], rate)
	}
	isClass := nodes.ClassNames()
	for _, scope := range scopes {
		p.require(scope.Class == "" || isClass[scope.Class],
			"costs.rates: class %q is not in nodes.classes", scope.Class)
		p.checkSuccession(byScope[scope])
	}
}

func (p *problems) checkRate(rate *tariff.Rate) {
	p.require(rate.PricesHardware() || len(rate.ResourceHour) > 0,
		"costs.rates: %s has no price; look for a stray dash, or give core_hour: 0 for free hardware", rate)
	p.requireOneName("costs.rates", "queue", rate.Queue)
	p.requireOneName("costs.rates", "cluster", rate.Cluster)
	for resource := range rate.ResourceHour {
		p.requireName("costs.rates.resource_hour", resource, pbsName)
		if resource == "mem" || resource == "vmem" {
			p.add("costs.rates.resource_hour: %s would be priced by the byte; use memory_gb_hour", resource)
		}
	}
}

func (p *problems) requireOneName(section, key, value string) {
	p.require(!strings.ContainsAny(value, ", *@"),
		"%s: %q is not one %s's name; give each %[3]s an entry of its own", section, value, key)
}

// checkSuccession takes the rates of one scope. A later one that leaves out a price of the hardware
// might mean to keep it or to drop it, and either guess could make a wrong bill.
func (p *problems) checkSuccession(rates []*tariff.Rate) {
	slices.SortStableFunc(rates, func(a, b *tariff.Rate) int { return a.From.Compare(b.From) })
	before := &tariff.Rate{}
	for i, rate := range rates {
		if i > 0 && rates[i-1].From.Compare(rate.From) == 0 {
			p.add("costs.rates: two rates apply to %s; merge them, or give the later an effective_from",
				rate.Scope().Conditions())
			continue
		}
		if !rate.PricesHardware() {
			continue
		}
		for _, price := range before.HardwarePrices() {
			p.require(price.Value == 0 || slices.Contains(rate.Given, price.Name),
				"costs.rates: %s has no %s, which the one before it has; repeat it, or give 0", rate, price.Name)
		}
		before = rate
	}
}

func (p *problems) checkFactors(factors []tariff.Factor, labels map[string]Label) {
	keys := slices.AppendSeq([]string{"cluster", "queue", "project", "outcome", "effective_from"}, maps.Keys(labels))
	slices.Sort(keys)
	isGiven := map[string]bool{}
	for i := range factors {
		factor := &factors[i]
		for label := range factor.Labels {
			_, isLabel := labels[label]
			p.require(isLabel, "costs.factors: unknown key %q; the keys here are factor, %s, and any under labels",
				label, strings.Join(keys, ", "))
		}
		p.require(factor.HasFactor, "costs.factors: the entry for %s has no factor; look for a stray dash",
			factor.Conditions())
		p.requireOneName("costs.factors", "queue", factor.Queue)
		p.requireOneName("costs.factors", "cluster", factor.Cluster)
		if factor.Outcome != "" {
			p.requireOneOf("costs.factors.outcome", factor.Outcome, job.Outcomes...)
		}
		p.require(!isGiven[factor.String()],
			"costs.factors: %s is given twice; keep one, or give the later an effective_from", factor)
		isGiven[factor.String()] = true
	}
}

func (p *problems) checkLabel(name string, label Label) {
	p.requireName("labels", name, formulaName)
	_, isField := document.Lookup(name)
	p.require(!isField && !document.IsAddition(name) && !slices.Contains(takenNames, name),
		"labels: %q is the name of a field or a column already; call the label something else", name)
	p.requireOneOf("labels."+name+".from", label.From, "user", "group", "project", "account")
	p.require(label.File != "", "labels.%s: name its sheet with file", name)
}

func (p *problems) checkCapacity(nodes nodeclass.Nodes) {
	isClass := nodes.ClassNames()
	isGiven := map[[2]string]bool{}
	for _, capacity := range nodes.Capacity {
		p.require(capacity.Class == "" || isClass[capacity.Class],
			"nodes.capacity: class %q is not in nodes.classes", capacity.Class)
		p.require(capacity.CPUs > 0, "nodes.capacity: each needs ncpus above 0")
		of := [2]string{capacity.Cluster, capacity.Class}
		p.require(!isGiven[of], "nodes.capacity: cluster %q and class %q are given twice; keep one", of[0], of[1])
		isGiven[of] = true
	}
}
