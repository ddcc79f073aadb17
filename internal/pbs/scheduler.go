package pbs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

// DefaultScheduler is the name of the scheduler that every server has.
const DefaultScheduler = "default"

// Scheduler is the state of one scheduler.
type Scheduler struct {
	Name string
	// Enabled is its attribute scheduling.
	Enabled bool
	// InCycle is true from the server's request for a cycle until the scheduler says that it has finished.
	InCycle bool
	Down    bool
	// Formula is the job_sort_formula in force: the server's, or else its own.
	Formula string
	// Iteration is the longest time between cycles, and CycleLimit the longest that one may take.
	Iteration, CycleLimit time.Duration
}

// SchedulerStates describes the schedulers, in the order of their names.
func (s *Settings) SchedulerStates() (schedulers []Scheduler) {
	for _, name := range slices.Sorted(maps.Keys(s.Schedulers)) {
		schedulers = append(schedulers, s.SchedulerState(name))
	}
	return schedulers
}

// SchedulerState describes one scheduler.
func (s *Settings) SchedulerState(name string) Scheduler {
	attributes := s.Schedulers[name]
	return Scheduler{
		Name:       name,
		Enabled:    attributes["scheduling"] == "True",
		InCycle:    attributes["state"] == "scheduling",
		Down:       attributes["state"] == "down",
		Formula:    cmp.Or(s.Server["job_sort_formula"], attributes["job_sort_formula"]),
		Iteration:  seconds(attributes["scheduler_iteration"], 10*time.Minute),
		CycleLimit: seconds(attributes["sched_cycle_length"], 20*time.Minute),
	}
}

func seconds(text string, unset time.Duration) time.Duration {
	value, _, ok := accounting.Quantity(text)
	if !ok {
		return unset
	}
	return time.Duration(value) * time.Second
}

// StartCycle asks a scheduler for a cycle, unless scheduling is off.
func (c *Client) StartCycle(ctx context.Context, scheduler string) error {
	_, err := c.Run(ctx, "qmgr", "-c", CycleDirective(scheduler))
	return err
}

// CycleDirective starts a cycle without overruling an administrator. To a boolean, += is "or", so the
// value stays what it is; but the server starts a cycle whenever scheduling is written and comes out true.
func CycleDirective(scheduler string) string {
	if scheduler == DefaultScheduler {
		return "set server scheduling += false" // unlike a scheduler's attribute, an operator may write this
	}
	return "set sched " + scheduler + " scheduling += false"
}

// ReloadDirective makes a scheduler read its sched_config again, as any change to its attributes does.
// Unlike SIGHUP it needs no process id, and it waits for the end of a cycle.
func ReloadDirective(scheduler string) string {
	return "set sched " + scheduler + " scheduler_iteration += 0"
}
