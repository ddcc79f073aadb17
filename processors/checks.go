package processors

import (
	"fmt"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
)

// check looks for files that should not be in a source's history. Only its operator can tell which are to go.
func check(log *core.Log, others []selfcheck.Result, now time.Time) wire.Check {
	result := wire.Check{Stage: wire.StageProcess, Newest: log.Position.File, Marked: log.Current}
	for _, finding := range []*wire.Finding{
		findFuture(log, now), findOverlap(log), findEdited(log), findOtherName(log, others),
	} {
		if finding != nil {
			result.Findings = append(result.Findings, *finding)
		}
	}
	return result
}

func findFuture(log *core.Log, now time.Time) *wire.Finding {
	newest := log.Files[log.Position.File]
	if newest == nil || !newest.ID.IsAfter(now) {
		return nil
	}
	const problem = "the log %s is dated in the future, so usage stands still and costs may be wrong"
	return &wire.Finding{
		Problem: fmt.Sprintf(problem, newest.Name),
		Remedy:  "move it out of the accounting folder, and run " + forgetAndReplay(log.Source, string(newest.ID)),
	}
}

func findOverlap(log *core.Log) *wire.Finding {
	overlaps := log.Overlaps()
	if len(overlaps) == 0 {
		return nil
	}
	first := overlaps[0]
	const problem = "the logs %s of server %s and %s of server %s have records of the same time, " +
		"so two controllers have this cluster's name, or --logs has named another server's folder"
	return &wire.Finding{
		Problem: fmt.Sprintf(problem, first.Earlier.Name, first.Earlier.Server, first.Later.Name, first.Later.Server),
		Remedy: "give each its own --cluster and --logs. Then run " + wire.Command(log.Source, "verify") +
			" on this cluster's controller, which names the files to forget",
	}
}

func findEdited(log *core.Log) *wire.Finding {
	if log.Edited == "" {
		return nil
	}
	return &wire.Finding{
		Problem: fmt.Sprintf("the log %s was edited after it was sent, so it was sent again, "+
			"and the runs of both versions count", log.Files[log.Edited].Name),
		Remedy: "send SIGHUP to pbs_server, which may still write to the replaced file. Then run " +
			wire.Command(log.Source, "verify") + " on the controller, which names the runs that differ",
	}
}

// findOtherName leaves the finding to the name that is still in use, if only one is.
func findOtherName(log *core.Log, others []selfcheck.Result) *wire.Finding {
	for _, other := range others {
		isInUse := other.Marked.Sub(log.Current) > 2*wire.CheckInterval
		if other.Source == log.Source || log.Files[other.Newest] == nil || isInUse {
			continue
		}
		const problem = "these logs were also sent as %s, so totals over all clusters count them twice"
		return &wire.Finding{
			Problem: fmt.Sprintf(problem, other.Source),
			Remedy: "if that name is to go, run " + forgetAndReplay(other.Source, "--all") +
				". To keep its older history, give the accounting folder in place of --all",
		}
	}
	return nil
}

func forgetAndReplay(source job.Source, what string) string {
	return wire.Command(source, "forget "+what) + ", and then " + wire.Command(source, "replay")
}
