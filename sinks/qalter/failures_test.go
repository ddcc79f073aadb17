package qalter

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestOnlyFailuresThatConcernAllJobsPauseTheSink(t *testing.T) {
	type state struct {
		hasProblem, isPaused bool
		last                 reaction
	}
	for name, c := range map[string]struct {
		results []pbs.Result
		want    state
	}{
		"jobs that wait no longer": {[]pbs.Result{pbs.Gone, pbs.Started}, state{}},
		"a few refusals":           {[]pbs.Result{pbs.Refused, pbs.Refused}, state{}},
		"a server that is down":    {[]pbs.Result{pbs.Unreachable}, state{true, true, carryOn}},
		"one that is back":         {[]pbs.Result{pbs.Unreachable, pbs.Altered}, state{}},
		"no rights for one job":    {[]pbs.Result{pbs.NotAllowed}, state{true, false, carryOn}},
		"no rights for two":        {[]pbs.Result{pbs.NotAllowed, pbs.NotAllowed}, state{true, true, giveWay}},
		"no resource":              {[]pbs.Result{pbs.NoResource, pbs.NoResource}, state{true, true, carryOn}},
	} {
		f := newFailures(slog.New(slog.DiscardHandler))
		var last reaction
		for _, result := range c.results {
			last = f.note(result, errors.New(string(result)))
		}
		testenv.Equal(t, name, state{f.problem != nil, !f.pausedUntil.IsZero(), last}, c.want)
	}
}
