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
	overlap := findOverlap(log)
	result := wire.Check{Stage: wire.StageProcess, Newest: log.Position.File, Marked: log.Current}
	result.IsMixed = overlap != nil
	if result.IsMixed {
		others = nil // the other server's logs are rightly under another name too
	}
	for _, finding := range []*wire.Finding{
		findFuture(log, now), overlap, findEdited(log), findForgottenNews(log), findOtherName(log, others, now),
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
		Problem: fmt.Sprintf(problem, first.Earlier.ID, first.Earlier.Server, first.Later.ID, first.Later.Server),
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

func findForgottenNews(log *core.Log) *wire.Finding {
	growing, isGrowing := log.GrowingForgotten()
	if !isGrowing {
		return nil
	}
	return &wire.Finding{
		Problem: fmt.Sprintf("the log %s is forgotten but still grows, so new jobs are left out", growing.Name),
		Remedy: "stop the producer that sends it. If it is this cluster's after all, run " +
			forgetAndReplay(log.Source, "--undo "+string(growing.File)),
	}
}

// findOtherName leaves the finding to the name that was in use last.
func findOtherName(log *core.Log, others []selfcheck.Result, now time.Time) *wire.Finding {
	isInUse := func(marked time.Time) bool { return now.Sub(marked) < 2*wire.CheckInterval }
	for _, other := range others {
		if other.Source == log.Source || other.IsMixed || log.Files[other.Newest] == nil {
			continue
		}
		const harm = ", so totals over all clusters count them twice"
		switch {
		case isInUse(other.Marked) && isInUse(log.Current):
			return &wire.Finding{
				Problem: "these logs are being sent as " + other.String() + " too" + harm,
				Remedy:  "stop the producer of the name that is to go, and look here again",
			}
		case !other.Marked.After(log.Current):
			return &wire.Finding{
				Problem: "these logs were also sent as " + other.String() + harm,
				Remedy: "if that name is to go, run " + forgetAndReplay(other.Source, "--all") +
					". To keep its older history, give the accounting folder in place of --all",
			}
		}
	}
	return nil
}

func forgetAndReplay(source job.Source, what string) string {
	return wire.Command(source, "forget "+what) + ", and then " + wire.Command(source, "replay")
}
