package doctor

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
)

const (
	gateRemedy   = "run qstream setup --gate --apply"
	gateInterval = time.Second
	// The monitor has its verdict well before this, unless cycles are long or none can be asked for.
	gateLimit = 45 * time.Second
)

func (e *exam) checkGate(ctx context.Context, client *pbs.Client, site *setup.Site) {
	if _, err := client.NewSession(); err != nil {
		e.fail("gate", err.Error(), "install the package of PBS that has it")
	}
	dir := gate.Dir(e.env.Config.Gate.Dir)
	if _, err := os.Stat(string(dir)); err != nil {
		e.fail("gate", "gate.dir: "+err.Error(), gateRemedy)
		return
	}
	if err := dir.Check(); err != nil {
		e.fail("gate", err.Error(), "")
		return
	}
	for _, scheduler := range site.Schedulers {
		switch {
		case scheduler.Config != nil && !scheduler.RunsGate():
			e.fail("gate", scheduler.ConfigFile()+" does not run the gate", gateRemedy)
		case scheduler.Attributes["scheduling"] != "True":
			e.warn("gate", "scheduler "+scheduler.Name+" has scheduling off, so no cycle can show that the gate works",
				"run doctor again when it is on")
		default:
			e.checkPassage(ctx, client, dir, scheduler.Name)
		}
	}
}

func (e *exam) checkPassage(ctx context.Context, client *pbs.Client, dir gate.Dir, scheduler string) {
	verdict := awaitCycle(ctx, client, dir, scheduler)
	switch {
	case verdict.Problem == nil:
		e.ok("gate", "a cycle of scheduler %s passed it after %s", scheduler, verdict.Passage.Waited.Round(time.Millisecond))
	case errors.Is(verdict.Problem, gate.ErrOpen) && !dir.Acknowledgement().IsValid(time.Now()):
		e.warn("gate", "a cycle of scheduler "+scheduler+" passed it, but no sink is at work, so the gate stands open",
			"start qstream with gate: true. If it runs, see its /readyz; in a failover pair, share gate.dir")
	case errors.Is(verdict.Problem, gate.ErrNotSeen):
		e.warn("gate", verdict.Problem.Error()+", in "+gateLimit.String(), "run doctor again, as root")
	default:
		e.fail("gate", verdict.Problem.Error(), "")
	}
}

// awaitCycle asks for a cycle, and watches until that has shown whether the gate works.
func awaitCycle(ctx context.Context, client *pbs.Client, dir gate.Dir, name string) gate.Verdict {
	monitor := gate.NewMonitor(dir)
	deadline := time.Now().Add(gateLimit)
	for {
		settings, err := client.Settings(ctx)
		if err != nil {
			return gate.Verdict{Problem: err}
		}
		verdict := monitor.Judge(settings.SchedulerState(name), time.Now(), time.Time{})
		if !errors.Is(verdict.Problem, gate.ErrNotSeen) || time.Now().After(deadline) {
			return verdict
		}
		// Without the right to ask, a cycle may still come by itself.
		if verdict.NeedsCycle && client.StartCycle(ctx, name) == nil {
			monitor.Asked(name, time.Now())
		}
		if err := retry.Sleep(ctx, gateInterval); err != nil {
			return gate.Verdict{Problem: err}
		}
	}
}
