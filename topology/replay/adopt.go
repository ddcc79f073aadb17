package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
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

// adopt puts the documents of EDH's indices into the raw topic, and replaces those indices once they are copied.
func (r *replay) adopt(ctx context.Context) (err error) {
	if err := r.chooseForeign(); err != nil {
		return err
	}
	stamp := time.Now().UTC().Format("20060102-150405")
	copyOf := func(name string) string { return "qstream_adopted_" + name + "-" + stamp }
	r.say("EDH's job_tracking cron job must be stopped first. It would create its index again, and jobs would count twice.")
	runs, leftOut := map[string]bool{}, 0
	for _, name := range r.catalog.Foreign {
		documents, unusable := 0, 0
		err := r.eachRun(ctx, name, func(runIDs []string, _ []opensearch.Hit) error {
			for _, id := range runIDs {
				if documents++; id == "" {
					unusable++
				} else {
					runs[id] = true
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		r.say("Plan for %s, which has %d documents:", name, documents)
		r.say("  1. block writes to it, and copy it to %s, which qstream never deletes;", copyOf(name))
		r.say("  2. add its documents to the topic %s;", r.env.Bus.Name(kafka.Raw))
		r.say("  3. build a new index from that topic, where a run that is also in the log is taken from the log;")
		r.say("  4. in one step, delete %s and give the new index the alias %s.", name, opensearch.Alias(r.source))
		if leftOut += unusable; unusable > 0 {
			r.say("  %d documents have no job_id or no end, and will be only in the copy.", unusable)
		}
	}
	if r.DryRun {
		r.say("Nothing was changed.")
		return nil
	}
	if leftOut > 0 && !r.Force {
		return fmt.Errorf("%d documents would leave the dashboards, so nothing was changed; mend or delete them, or accept that with --force", leftOut)
	}

	client, err := r.env.Bus.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	defer func() {
		if err == nil {
			return
		}
		ctx, cancel := kafka.WithGrace(ctx)
		defer cancel()
		for _, name := range r.catalog.Foreign {
			if failure := r.blockWrites(ctx, name, nil); failure != nil {
				r.env.Log.Warn("the index may still be closed to writes; unset its index.blocks.write", "index", name, "error", failure)
			}
		}
	}()
	for _, name := range r.catalog.Foreign {
		if err := r.copyIndex(ctx, name, copyOf(name)); err != nil {
			return fmt.Errorf("copying %s: %w", name, err)
		}
		if err := r.eachRun(ctx, name, func(runIDs []string, hits []opensearch.Hit) error { return r.produce(ctx, client, name, runIDs, hits) }); err != nil {
			return err
		}
	}
	return r.rebuild(ctx, int64(len(runs)))
}

// chooseForeign leaves other schedulers' indices alone. EDH has one for each, and only its name tells whose it is.
func (r *replay) chooseForeign() error {
	all := strings.Join(r.catalog.Foreign, ", ")
	ours := slices.DeleteFunc(slices.Clone(r.catalog.Foreign), func(name string) bool {
		return !strings.Contains(name+"_", "_"+strings.ToLower(r.source.Scheduler)+"_")
	})
	switch {
	case len(ours) == 0 && !r.Force:
		return fmt.Errorf("%s is not named for the scheduler %s, so nothing was changed; adopt it with its own --scheduler, or as this one's with --force", all, r.source.Scheduler)
	case len(ours) > 0 && len(ours) < len(r.catalog.Foreign):
		r.say("Of %s, only those named for %s are adopted. Adopt the others with their own --scheduler.", all, r.source.Scheduler)
		r.catalog.Foreign = ours
	}
	return nil
}

// eachRun scans a foreign index. A document that describes no run has the run_id "".
func (r *replay) eachRun(ctx context.Context, name string, visit func(runIDs []string, hits []opensearch.Hit) error) error {
	return r.index.Scan(ctx, name, func(hits []opensearch.Hit) error {
		runIDs := make([]string, len(hits))
		for i, hit := range hits {
			var owner struct {
				Cluster string `json:"soca_cluster_id"`
			}
			if json.Unmarshal(hit.Source, &owner) == nil && owner.Cluster != "" && !strings.EqualFold(owner.Cluster, r.source.Cluster) {
				return fmt.Errorf("%s also holds jobs of cluster %.80q, which would be lost from dashboards; split it by soca_cluster_id first, or check --cluster", name, owner.Cluster)
			}
			runIDs[i], _ = processors.AdoptedRunID(r.source, hit.Source)
		}
		return visit(runIDs, hits)
	})
}

func (r *replay) produce(ctx context.Context, client *kgo.Client, name string, runIDs []string, hits []opensearch.Hit) error {
	var records []*kgo.Record
	for i, hit := range hits {
		if runIDs[i] != "" {
			records = append(records, r.env.Bus.RawRecord(&wire.Line{Source: r.source, Kind: wire.KindAdopted, Position: job.Position{Name: name}, Text: hit.Source}))
		}
	}
	return kafka.Send(ctx, client, records...)
}

func (r *replay) blockWrites(ctx context.Context, name string, blocked any) error {
	return r.index.Do(ctx, http.MethodPut, "/"+url.PathEscape(name)+"/_settings", opensearch.Object{"index.blocks.write": blocked}, nil)
}

func (r *replay) copyIndex(ctx context.Context, name, to string) error {
	if err := r.blockWrites(ctx, name, true); err != nil {
		return err
	}
	if err := r.index.Do(ctx, http.MethodPost, "/"+url.PathEscape(name)+"/_clone/"+url.PathEscape(to), nil, nil); err != nil && !opensearch.IsExisting(err) {
		return err
	}
	original, err := r.count(ctx, name)
	if err != nil {
		return err
	}
	copied, err := r.count(ctx, to)
	if err == nil && copied != original {
		err = fmt.Errorf("the copy has %d documents of %d", copied, original)
	}
	return err
}
