package verify

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/processors"
)

const (
	// A stage that makes no headway for this long is not waited for.
	patience     = 3 * time.Second
	pollInterval = 100 * time.Millisecond
)

func (v *verification) compareIndex(ctx context.Context) error {
	if v.OpenSearch.URL == "" {
		v.say("index", "not compared, since no --opensearch is given")
		return nil
	}
	client, err := opensearch.Connect(ctx, v.OpenSearch, v.Log, &health.Registry{}, false)
	if err != nil {
		return err
	}
	defer client.Close()
	stalled, err := v.awaitStages(ctx)
	if err != nil {
		return err
	}
	catalog, err := client.Survey(ctx, v.Source)
	if err != nil {
		return err
	}
	if err := catalog.CheckForeign(v.Source); err != nil {
		return err
	}
	alias := opensearch.Alias(v.Source)
	standing, err := client.Standing(ctx, alias)
	if err != nil {
		return err
	}
	difference, err := v.runsThatDiffer(ctx, client, standing.Index)
	if err != nil {
		return err
	}

	before := v.differences
	days := difference.byDay(v.Zone)
	v.sayRuns(days, "the index", "the raw topic")
	isAmendedSince := v.ledger.Amended > 0 && !standing.Replayed.Covers(v.Bus.Stream, v.ledger.Amended)
	if isAmendedSince && standing.Index != "" {
		v.differ("%s is from before files were forgotten or brought back", alias)
	}
	if standing.Lacking {
		v.differ("the sink has found that %s lacks runs or prices, which the jobs topic does not have", alias)
	}
	if v.differences == before && standing.Index == "" {
		v.say("index", "there is none yet, and no run for it")
		return nil
	}
	if v.differences == before {
		v.say("index", "%s has the raw topic's runs", alias)
		return nil
	}
	v.needsReplay = true
	if stalled != "" {
		v.advise("See that " + stalled + " runs: it has messages to read, and does not.")
	}
	hasExtra := slices.ContainsFunc(days, func(d dayDifference) bool { return len(d.extra) > 0 })
	if hasExtra && !isAmendedSince {
		v.advise("If the runs that only the index has are real, put their logs back in the producer's folder. " +
			"If they are not, give replay --force.")
	}
	return nil
}

// awaitStages lets the lines that were read reach the index. It returns the stage that does not get on, or "".
func (v *verification) awaitStages(ctx context.Context) (stalled string, err error) {
	if isThrough, err := v.awaitGroup(ctx, kafka.Processors, kafka.Raw); !isThrough {
		return "qstream process", err
	}
	if isThrough, err := v.awaitGroup(ctx, kafka.Indexers, kafka.Jobs); !isThrough {
		return "qstream sink opensearch", err
	}
	return "", nil
}

func (v *verification) awaitGroup(ctx context.Context, group kafka.Group, topic kafka.Topic) (bool, error) {
	partition := v.Bus.Partition(v.Source.Cluster)
	reached, end, err := v.Bus.Span(ctx, topic, partition)
	for movedAt := time.Now(); err == nil && time.Since(movedAt) < patience; {
		var committed int64
		committed, err = v.Bus.Committed(ctx, group, topic, partition)
		if committed > reached {
			reached = committed
			movedAt = time.Now()
		}
		if err != nil || reached >= end {
			return err == nil, err
		}
		err = retry.Sleep(ctx, pollInterval)
	}
	return false, err
}

// runsThatDiffer reads documents only for the days whose tallies differ. The index is "" if there is none.
func (v *verification) runsThatDiffer(ctx context.Context, client *opensearch.Client, index string) (balance, error) {
	var stored map[int64]opensearch.Tally
	if index != "" {
		err := client.Refresh(ctx, index)
		if err == nil {
			stored, err = client.Tallies(ctx, index)
		}
		if err != nil {
			return nil, err
		}
	}
	differs := daysThatDiffer(tally(v.ledger.Runs), stored)
	difference := balance{}
	if len(differs) == 0 {
		return difference, nil
	}

	isNewer := map[string]bool{} // than the lines that were read
	if index != "" {
		days := slices.Sorted(maps.Keys(differs))
		from, to := days[0], days[len(days)-1]+opensearch.DaySeconds
		err := client.ScanEnded(ctx, index, from, to, func(run opensearch.StoredRun) {
			if run.Stream == v.Bus.Stream && run.Seq >= v.ledger.Next {
				isNewer[run.ID] = true
			} else if differs[dayOf(run.End)] {
				difference.add(run.Run, -1)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, run := range v.ledger.Runs {
		if differs[dayOf(run.End)] && !isNewer[run.ID] {
			difference.add(run, +1)
		}
	}
	return difference, nil
}

func dayOf(end int64) int64 {
	return int64(math.Floor(float64(end)/opensearch.DaySeconds)) * opensearch.DaySeconds
}

func tally(runs processors.Runs) map[int64]opensearch.Tally {
	days := map[int64]opensearch.Tally{}
	for _, run := range runs {
		day := days[dayOf(run.End)]
		day.Runs++
		day.Starts += float64(run.Start)
		day.Ends += float64(run.End)
		days[dayOf(run.End)] = day
	}
	return days
}

func daysThatDiffer(a, b map[int64]opensearch.Tally) map[int64]bool {
	differs := map[int64]bool{}
	for _, side := range []map[int64]opensearch.Tally{a, b} {
		for day := range side {
			if a[day] != b[day] {
				differs[day] = true
			}
		}
	}
	return differs
}
