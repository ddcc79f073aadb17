package qalter

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

const (
	// A fault that only an administrator can mend is tried again this seldom.
	setupPause = 5 * time.Second
	// When this many jobs in a row are refused, the cause is not in the jobs.
	tooManyRefusals = 10
)

// failures tells from the results of alters whether something is wrong beyond one job, and when to try again.
type failures struct {
	// problem is what is wrong, if anything.
	problem error
	// Nothing is tried before pausedUntil. hasPaused lasts until the server gives a good answer.
	pausedUntil time.Time
	hasPaused   bool
	backoff     backoff.BackOff
	refusals    int

	log      *slog.Logger
	warnings *warnings
}

func newFailures(log *slog.Logger) failures {
	return failures{backoff: retry.Backoff(), log: log, warnings: newWarnings(log)}
}

// reaction is what a result calls for, beside a pause.
type reaction int

const (
	carryOn reaction = iota
	// giveWay lets another sink be elected, which may have the rights that this one lacks.
	giveWay
	reportRefusals
)

func (f *failures) note(result pbs.Result, err error) reaction {
	switch {
	case result == pbs.Unreachable:
		f.pause(err, f.backoff.NextBackOff())
	case concernsAll(result) && f.problem == nil:
		f.problem = err // it may be that one job's, so the next is tried at once
	case concernsAll(result):
		f.pause(err, setupPause)
		if result == pbs.NotAllowed {
			return giveWay
		}
	case result == pbs.Refused:
		f.refusals++
		if f.refusals >= tooManyRefusals {
			f.problem = fmt.Errorf("%s (%w); %s", pbs.AllRefused.Finding, err, pbs.AllRefused.Remedy)
			return reportRefusals
		}
	default:
		f.resume()
	}
	return carryOn
}

func (f *failures) pause(problem error, length time.Duration) {
	f.problem = problem
	f.pausedUntil = time.Now().Add(length)
	f.hasPaused = true
	f.warnings.warn("cannot alter jobs; retrying until it works", problem)
}

func (f *failures) resume() {
	if f.hasPaused {
		f.log.Info("altering jobs works again")
	}
	f.problem = nil
	f.pausedUntil = time.Time{}
	f.hasPaused = false
	f.refusals = 0
	f.backoff.Reset()
}
