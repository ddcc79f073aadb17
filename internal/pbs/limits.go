package pbs

import (
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/policy/limits"
)

// The attributes that limit running jobs in the old style, with one number for everyone.
var (
	jobLimits = map[string]limits.Entity{
		"max_running":   limits.Everyone,
		"max_user_run":  limits.User,
		"max_group_run": limits.Group,
	}
	resourceLimits = map[string]limits.Entity{
		"resources_available": limits.Everyone,
		"max_user_res":        limits.User,
		"max_group_res":       limits.Group,
	}
)

// entities are the letters in a limit such as [u:PBS_GENERIC=4].
var entities = map[string]limits.Entity{
	"o": limits.Everyone,
	"u": limits.User,
	"g": limits.Group,
	"p": limits.Project,
}

// Rules are the settings that keep jobs from starting although nodes are free.
func (s *Settings) Rules() *limits.Rules {
	rules := limits.NewRules()
	addLimits(rules, "", s.Server)
	for name, queue := range s.Queues {
		addLimits(rules, name, queue)
		// A reservation's queue is stopped until the reservation begins.
		rules.Queues[name] = limits.Queue{Stopped: queue["started"] != "True", Partition: queue["partition"]}
	}
	return rules
}

func addLimits(rules *limits.Rules, queue string, attributes Object) {
	for attribute, value := range attributes {
		name, resource, _ := strings.Cut(attribute, ".")
		pool := limits.Pool{Queue: queue, Resource: resource}
		if entity, ok := jobLimits[name]; ok {
			pool.Entity = entity
			addLimit(rules, pool, value)
		} else if entity, ok := resourceLimits[name]; ok {
			pool.Entity = entity
			addLimit(rules, pool, value)
		} else if name == "max_run" || name == "max_run_res" {
			addEntityLimits(rules, pool, value)
		}
	}
}

// addEntityLimits reads a list such as [u:PBS_GENERIC=4],[g:physics=20].
func addEntityLimits(rules *limits.Rules, pool limits.Pool, list string) {
	for item := range strings.SplitSeq(list, ",") {
		subject, value, _ := strings.Cut(strings.Trim(item, "[] "), "=")
		letter, name, _ := strings.Cut(subject, ":")
		entity, ok := entities[letter]
		if !ok {
			continue
		}
		pool.Entity = entity
		pool.Name = strings.Trim(name, `"' `)
		if pool.Name == "PBS_GENERIC" || pool.Name == "PBS_ALL" {
			pool.Name = ""
		}
		addLimit(rules, pool, value)
	}
}

func addLimit(rules *limits.Rules, pool limits.Pool, value string) {
	if size, unit, ok := accounting.Quantity(strings.TrimSpace(value)); ok && unit != accounting.Seconds {
		rules.Limit(pool, size)
	}
}
