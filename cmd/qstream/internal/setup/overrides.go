package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// noteOverrides says which of a scheduler's policies the formula outranks, and which outrank the formula.
func (p *Plan) noteOverrides(scheduler Scheduler) {
	say := func(format string, args ...any) {
		p.override("Scheduler %s: %s", scheduler.Name, fmt.Sprintf(format, args...))
	}
	if scheduler.isOn("fair_share") {
		say("the formula overrides fairshare, which then only breaks its ties.")
	}
	if keys := scheduler.Config["job_sort_key"]; len(keys) > 0 {
		words := strings.Fields(strings.Join(keys, ", "))
		say("the formula overrides job_sort_key (%s), which then only breaks its ties.", strings.Join(words, " "))
	}
	if period := scheduler.Attributes["attr_update_period"]; period != "" && period != "0" {
		say("attr_update_period delays the estimates by which qstream knows that nodes are drained for a job, " +
			"so a wide job can lose its turn. Unset it.")
	}

	queues, prioritised := p.queuesOf(scheduler)
	for _, key := range []string{"by_queue", "round_robin"} {
		if !scheduler.isOn(key) || len(queues) < 2 {
			continue
		}
		text := fmt.Sprintf("%s is on, so the formula sorts only within each of %s.\n"+
			"To sort across queues, set \"%[1]s: False ALL\" in %[3]s and send SIGHUP to pbs_sched.",
			key, strings.Join(queues, ", "), scheduler.ConfigFile())
		if len(prioritised) > 0 {
			text += fmt.Sprintf("\nThe queue priorities of %s then stop counting, except for preemption.",
				strings.Join(prioritised, ", "))
		}
		say("%s", text)
	}
}

// queuesOf returns the execution queues that a scheduler serves and qstream ranks, and those of them with a priority.
func (p *Plan) queuesOf(scheduler Scheduler) (queues, prioritised []string) {
	for _, name := range slices.Sorted(maps.Keys(p.site.Queues)) {
		queue := p.site.Queues[name]
		isRanked := name != job.DoorbellQueue && !slices.Contains(p.cfg.Priority.SkipQueues, name)
		if !isRanked || !strings.EqualFold(queue["queue_type"], "execution") || !scheduler.serves(queue) {
			continue
		}
		queues = append(queues, name)
		if priority := queue["Priority"]; priority != "" && priority != "0" {
			prioritised = append(prioritised, name)
		}
	}
	return queues, prioritised
}
