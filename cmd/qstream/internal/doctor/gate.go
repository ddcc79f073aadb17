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
	gateRemedy       = "run qstream setup --gate --apply"
	gatePollInterval = time.Second
	// The monitor has its verdict well before this, unless cycles are long or none can be asked for.
	gateTimeout = 45 * time.Second
)

func (c *checker) checkGate(ctx context.Context, client *pbs.Client, site *setup.Site) {
	if _, err := client.NewSession(); err != nil {
		c.fail("gate", err.Error(), "install the package of PBS that has it")
	}
	dir := gate.Dir(c.cfg.Gate.Dir)
	if _, err := os.Stat(string(dir)); err != nil {
		c.fail("gate", "gate.dir: "+err.Error(), gateRemedy)
		return
	}
	if err := dir.Check(); err != nil {
		c.fail("gate", err.Error(), "")
		return
	}
	for _, scheduler := range site.Schedulers {
		switch {
		case scheduler.Config != nil && !scheduler.RunsGate():
			c.fail("gate", scheduler.ConfigFile()+" does not run the gate", gateRemedy)
		case scheduler.Attributes["scheduling"] != "True":
			c.warn("gate", "scheduler "+scheduler.Name+" has scheduling off, so no cycle can show that the gate works",
				"run doctor again when it is on")
		default:
			c.checkPassage(ctx, client, dir, scheduler.Name)
		}
	}
}

func (c *checker) checkPassage(ctx context.Context, client *pbs.Client, dir gate.Dir, scheduler string) {
	verdict := awaitCycle(ctx, client, dir, scheduler)
	switch {
	case verdict.Problem == nil:
		waited := verdict.Passage.Waited.Round(time.Millisecond)
		c.ok("gate", "a cycle of scheduler %s passed it after %s", scheduler, waited)
	case errors.Is(verdict.Problem, gate.ErrOpen) && !dir.Acknowledgement().IsValid(time.Now()):
		c.warn("gate", "a cycle of scheduler "+scheduler+" passed it, but no sink is at work, so the gate stands open",
			"start qstream with gate: true. If it runs, see its /readyz; in a failover pair, share gate.dir")
	case errors.Is(verdict.Problem, gate.ErrNotSeen):
		c.warn("gate", verdict.Problem.Error()+", in "+gateTimeout.String(), "run doctor again, as root")
	default:
		c.fail("gate", verdict.Problem.Error(), "")
	}
}

// awaitCycle asks for a cycle, and watches until that has shown whether the gate works.
func awaitCycle(ctx context.Context, client *pbs.Client, dir gate.Dir, name string) gate.Verdict {
	monitor := gate.NewMonitor(dir)
	deadline := time.Now().Add(gateTimeout)
	for {
		settings, err := client.Settings(ctx)
		if err != nil {
			return gate.Verdict{Problem: err}
		}
		verdict := monitor.Judge(settings.SchedulerState(name), time.Now(), time.Time{})
		if !errors.Is(verdict.Problem, gate.ErrNotSeen) || time.Now().After(deadline) {
			return verdict
		}
		if verdict.NeedsCycle {
			// Without the right to ask, a cycle may still come by itself.
			if err := client.StartCycle(ctx, name); err == nil {
				monitor.Asked(name, time.Now())
			}
		}
		if err := retry.Sleep(ctx, gatePollInterval); err != nil {
			return gate.Verdict{Problem: err}
		}
	}
}
