package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/lib/nearest"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// likelyMeant has the words for a measure that are none. A resource that no job holds would level nothing, silently.
var likelyMeant = map[string]string{
	"job": policy.Jobs, "count": policy.Jobs,
	"cpu": "ncpus", "cpus": "ncpus", "core": "ncpus", "cores": "ncpus", "ncpu": "ncpus",
	"gpu": "ngpus", "gpus": "ngpus", "ngpu": "ngpus", "memory": "mem", "node": "nodect", "nodes": "nodect",
}

func (p *problems) checkSharing(c *Config) {
	priority := &c.Priority
	p.checkMeasure(c)
	holders := append([]string{policy.User, policy.Group, policy.Project, policy.Account}, c.LabelNames()...)
	p.requireOneOf("priority.among", priority.Among, holders...)
	p.requireOneOf("priority.over_budget", priority.OverBudget, policy.Ignore, policy.Last)

	spelt := map[string]string{}
	for _, holder := range slices.Sorted(maps.Keys(priority.Shares)) {
		share := priority.Shares[holder]
		p.require(policy.SmallestShare <= share && share <= policy.LargestShare,
			"priority.shares.%s: must be from %g to %.0f", holder, policy.SmallestShare, policy.LargestShare)
		other, isTwice := spelt[strings.ToLower(holder)]
		p.require(!isTwice, "priority.shares: %q and %q differ only in letter case; keep one", other, holder)
		spelt[strings.ToLower(holder)] = holder
	}
}

func (p *problems) checkMeasure(c *Config) {
	measure := c.Priority.Measure
	p.requireName("priority.measure", measure, pbsName)
	isOurs := measure == c.Priority.Resource || measure == c.Owners.Resource
	isTime := strings.HasSuffix(measure, "walltime") || strings.HasSuffix(measure, "cput")
	p.require(!isOurs && !isTime,
		"priority.measure: %s is no amount that a job holds; use jobs, or a resource such as ncpus", measure)

	usual := nearest.Search{Wanted: measure}
	usual.Offer(policy.Jobs, "ncpus", "ngpus", "mem", "nodect")
	meant := likelyMeant[strings.ToLower(measure)]
	if measure != usual.Nearest && strings.EqualFold(measure, usual.Nearest) {
		meant = usual.Nearest
	}
	p.require(meant == "" || slices.Contains(c.Usage.Resources, measure),
		"priority.measure: PBS has no %q; write %s, or if it is a resource of your own, list it in usage.resources",
		measure, meant)
}
