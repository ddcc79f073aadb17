package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// The log names this many of the documents of an index that cannot be adopted.
const namedFailures = 10

// adoption carries the documents of EDH's indices over. They go into the raw topic, and not straight into
// the new index, because every later replay starts from that topic and would otherwise lose them.
type adoption struct {
	*replay
	began time.Time
	// leftOut counts, for each index, the documents that describe no run.
	leftOut map[string]int
}

// adopt replaces EDH's indices by one of ours, once they are copied.
func (r *replay) adopt(ctx context.Context) error {
	if err := r.chooseForeign(); err != nil {
		return err
	}
	r.adopted = map[string]bool{}
	a := &adoption{replay: r, began: time.Now(), leftOut: map[string]int{}}
	r.say("EDH's job_tracking cron job must be stopped first. " +
		"It would create its index again, and jobs would count twice.")
	leftOut := 0
	for _, index := range r.catalog.Foreign {
		if err := a.plan(ctx, index); err != nil {
			return err
		}
		leftOut += a.leftOut[index]
	}
	if r.DryRun {
		r.say("Nothing was changed.")
		return nil
	}
	if leftOut > 0 && !r.Force {
		return fmt.Errorf("%d documents would leave the dashboards, so nothing was changed; "+
			"mend or delete them, or accept that with --force", leftOut)
	}
	if err := a.carryOver(ctx); err != nil {
		a.allowWrites(ctx)
		return err
	}
	return nil
}

// chooseForeign leaves other schedulers' indices alone. EDH has one for each, and only its name tells whose it is.
func (r *replay) chooseForeign() error {
	all := strings.Join(r.catalog.Foreign, ", ")
	scheduler := r.source.Scheduler
	ours := slices.DeleteFunc(slices.Clone(r.catalog.Foreign), func(index string) bool {
		return !strings.Contains(index+"_", "_"+strings.ToLower(scheduler)+"_")
	})
	switch {
	case len(ours) == 0 && !r.Force:
		return fmt.Errorf("%s is not named for the scheduler %s, so nothing was changed; "+
			"adopt it with its own --scheduler, or as this one's with --force", all, scheduler)
	case len(ours) > 0 && len(ours) < len(r.catalog.Foreign):
		r.say("Of %s, only those named for %s are adopted. Adopt the others with their own --scheduler.",
			all, scheduler)
		r.catalog.Foreign = ours
	}
	return nil
}

func (a *adoption) copyName(index string) string {
	return "qstream_adopted_" + index + "-" + a.began.UTC().Format("20060102-150405")
}

// plan reads an index, and says what will be done with it.
func (a *adoption) plan(ctx context.Context, index string) error {
	usable := 0
	err := a.scan(ctx, index, func(runs []edhRun) error {
		usable += len(runs)
		for _, run := range runs {
			a.adopted[run.id] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	leftOut := a.leftOut[index]
	a.say("Plan for %s, which has %d documents:", index, usable+leftOut)
	a.say("  1. block writes to it, and copy it to %s, which qstream never deletes;", a.copyName(index))
	a.say("  2. add its documents to the topic %s;", a.bus.Name(kafka.Raw))
	a.say("  3. build a new index from that topic, where a run that is also in the log is taken from the log;")
	a.say("  4. in one step, delete %s and give the new index the alias %s.", index, opensearch.Alias(a.source))
	a.say("  Searches of %s will reach the new index too.", opensearch.EDHName(a.source))
	if leftOut > 0 {
		a.say("  %d documents have no job_id or no end, and will be only in the copy.", leftOut)
	}
	return nil
}

func (a *adoption) carryOver(ctx context.Context) error {
	producer, err := a.bus.Client()
	if err != nil {
		return err
	}
	defer producer.Close()
	for _, index := range a.catalog.Foreign {
		if err := a.copyIndex(ctx, index); err != nil {
			return fmt.Errorf("copying %s: %w", index, err)
		}
		if err := a.produce(ctx, producer, index); err != nil {
			return err
		}
	}
	return a.rebuild(ctx)
}

// copyIndex leaves the index closed to writes, so that the swap deletes nothing that the copy lacks.
func (a *adoption) copyIndex(ctx context.Context, index string) error {
	if err := a.client.BlockWrites(ctx, index); err != nil {
		return err
	}
	if err := a.client.Clone(ctx, index, a.copyName(index)); err != nil {
		return err
	}
	original, err := a.count(ctx, index)
	if err != nil {
		return err
	}
	copied, err := a.count(ctx, a.copyName(index))
	if err != nil {
		return err
	}
	if copied != original {
		return fmt.Errorf("the copy has %d documents of %d", copied, original)
	}
	return nil
}

func (a *adoption) produce(ctx context.Context, producer *kgo.Client, index string) error {
	return a.scan(ctx, index, func(runs []edhRun) error {
		records := make([]*kgo.Record, len(runs))
		for i, run := range runs {
			records[i] = a.bus.RawRecord(&wire.Line{
				Source:   a.source,
				Kind:     wire.KindAdopted,
				Position: job.Position{Name: index},
				Text:     run.document,
			})
		}
		return kafka.Send(ctx, producer, records...)
	})
}

// allowWrites lets EDH's script go on after an adoption that failed.
func (a *adoption) allowWrites(ctx context.Context) {
	ctx, cancel := kafka.WithGrace(ctx)
	defer cancel()
	for _, index := range a.catalog.Foreign {
		err := a.client.AllowWrites(ctx, index)
		if err != nil && !opensearch.IsNotFound(err) { // it is gone if the failure came after the swap
			a.log.Warn("the index may still be closed to writes; unset its index.blocks.write",
				"index", index, "error", err)
		}
	}
}

// edhRun is a document of EDH's that describes a run.
type edhRun struct {
	id       string
	document []byte
}

// scan hands an index's runs to visit, a page at a time. It counts the other documents in leftOut,
// and warns of them unless an earlier scan has found as many.
func (a *adoption) scan(ctx context.Context, index string, visit func([]edhRun) error) error {
	leftOut := 0
	var examples []string
	err := a.client.Scan(ctx, index, func(hits []opensearch.Hit) error {
		var runs []edhRun
		for _, hit := range hits {
			if err := a.checkCluster(index, hit.Source); err != nil {
				return err
			}
			runID, err := processors.AdoptedRunID(a.source, hit.Source)
			if err == nil {
				runs = append(runs, edhRun{id: runID, document: hit.Source})
				continue
			}
			leftOut++
			if len(examples) < namedFailures {
				examples = append(examples, fmt.Sprintf("_id %s: %v", hit.ID, err))
			}
		}
		return visit(runs)
	})
	if err != nil {
		return err
	}
	if leftOut > a.leftOut[index] {
		a.log.Warn("documents cannot be adopted",
			"index", index, "documents", leftOut, "first", strings.Join(examples, "; "))
	}
	a.leftOut[index] = leftOut
	return nil
}

// checkCluster fails for a job of another cluster, since the swap deletes the whole index.
func (a *adoption) checkCluster(index string, edhDocument []byte) error {
	var owner struct {
		Cluster string `json:"soca_cluster_id"`
	}
	_ = json.Unmarshal(edhDocument, &owner) // what cannot be read names no other cluster
	if owner.Cluster == "" || strings.EqualFold(owner.Cluster, a.source.Cluster) {
		return nil
	}
	return fmt.Errorf("%s also holds jobs of cluster %.80q, which would be lost from dashboards; "+
		"split it by soca_cluster_id first, or check --cluster", index, owner.Cluster)
}
