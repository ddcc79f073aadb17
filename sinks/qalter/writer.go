package qalter

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/sinks/qalter/internal/plan"
)

// The server answers one request at a time. After an urgent alter it is left alone for this long, so
// that the cycle which was waiting for that alter can read the queue and start its jobs.
const cycleHeadStart = 40 * time.Millisecond

// writer carries alters out: with qalter, over one connection, or in a dry run by printing them.
type writer struct {
	// client is nil in a dry run, and session unless pbs_tclsh is chosen.
	client  *pbs.Client
	session *pbs.Session
	stdout  io.Writer

	lastUrgent time.Time
	// deep has the times of the last minute's qalter calls that were not urgent.
	deep      []time.Time
	deepLimit int
}

func newWriter(priority policy.Priority, options pbs.Options, stdout io.Writer) (*writer, error) {
	w := &writer{stdout: stdout, deepLimit: max(priority.CallsPerMinute/2, 1)}
	if priority.DryRun {
		return w, nil
	}
	var err error
	w.client, err = pbs.New(options)
	if err != nil {
		return nil, err
	}
	if priority.Writer == policy.Tclsh {
		w.session, err = w.client.NewSession()
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *writer) close() {
	if w.session != nil {
		w.session.Close()
	}
}

// untilAllowed says how long an alter must wait. It gives qalter calls that are not urgent
// at most half of the budget, and never its last half.
func (w *writer) untilAllowed(urgent bool) (time.Duration, error) {
	switch {
	case w.client == nil, w.session != nil && urgent:
		return 0, nil
	case w.session != nil:
		return max(cycleHeadStart-time.Since(w.lastUrgent), 0), nil
	case urgent:
		return w.client.UntilSpare(0)
	}
	for len(w.deep) > 0 && time.Since(w.deep[0]) >= time.Minute {
		w.deep = w.deep[1:]
	}
	if len(w.deep) >= w.deepLimit {
		return time.Minute - time.Since(w.deep[0]), nil
	}
	return w.client.UntilSpare(0.5)
}

func (w *writer) alter(ctx context.Context, alter plan.Alter) error {
	var settings []pbs.Setting
	for _, setting := range alter.Settings {
		settings = append(settings, pbs.Setting(setting))
	}
	switch {
	case w.client == nil:
		line := pbs.CommandLine("qalter", pbs.AlterArguments(alter.ID, settings)...)
		_, err := fmt.Fprintln(w.stdout, line)
		return err
	case w.session != nil:
		err := w.session.Alter(ctx, alter.ID, settings)
		if alter.Urgent {
			w.lastUrgent = time.Now()
		}
		return err
	}
	if !alter.Urgent {
		w.deep = append(w.deep, time.Now())
	}
	return w.client.Alter(ctx, alter.ID, settings)
}
