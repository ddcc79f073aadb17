package opensearch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

// A replay that is killed just after its swap leaves the last moments' documents in the old index.
// So for a while after each write the sink watches the alias, and if it moves, writes them again.
const (
	swapWindow   = 15 * time.Second
	swapInterval = 500 * time.Millisecond
)

var errNotADocument = errors.New("the message is not a job document as qstream process writes it")

// worker indexes one partition, and commits what OpenSearch has taken.
type worker struct {
	env              stage.Env
	index            *opensearch.Client
	claim            *kafka.Claim
	targets          map[job.Source]*target
	stored, rejected prometheus.Counter
}

// target is the index behind a source's alias.
type target struct {
	index            string
	written, checked time.Time
}

func (w *worker) run(ctx context.Context) error {
	client, err := w.env.Bus.Reader(kafka.Jobs, w.claim.Partition, kgo.NewOffset().At(w.claim.Committed), kgo.FetchMaxPartitionBytes(2<<20))
	if err != nil {
		return err
	}
	defer client.Close()
	// older is an offset from at least swapWindow ago.
	next, newer, older, turned := w.claim.Committed, w.claim.Committed, w.claim.Committed, time.Now()
	for {
		polling, cancel := context.WithTimeout(ctx, swapInterval)
		records, err := w.env.Bus.Poll(polling, client, opensearch.BatchDocuments)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if len(records) > 0 {
			if gap := records[0].Offset - next; gap > 0 {
				w.env.Log.Warn("Kafka has deleted documents that may not be indexed; qstream replay restores them", "partition", w.claim.Partition, "documents", gap)
			}
			if err := w.write(ctx, client, records); err != nil {
				return err
			}
			next = records[len(records)-1].Offset + 1
			w.claim.Commit(next)
		}
		switch moved, err := w.aliasMoved(ctx); {
		case err != nil:
			return err
		case moved:
			next, newer = older, older
			client.SetOffsets(map[string]map[int32]kgo.EpochOffset{w.env.Bus.Name(kafka.Jobs): {w.claim.Partition: {Epoch: -1, Offset: older}}})
		case time.Since(turned) > swapWindow:
			older, newer, turned = newer, next, time.Now()
		}
	}
}

func (w *worker) write(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	bySource := map[job.Source][]wire.Document{}
	var refusals []opensearch.Refusal
	for _, record := range records {
		document := wire.Document{Source: kafka.SourceOf(record), RunID: string(record.Key), JSON: record.Value}
		// Any of these would fail the whole request, or write outside the source's index.
		if !document.IsValid() || len(record.Key) == 0 || len(record.Key) > 64 || !bytes.HasPrefix(record.Value, []byte("{")) || bytes.IndexByte(record.Value, '\n') >= 0 {
			refusals = append(refusals, opensearch.Refusal{Document: document, Reason: errNotADocument})
		} else {
			bySource[document.Source] = append(bySource[document.Source], document)
		}
	}
	for source, documents := range bySource {
		refused, err := w.writeTo(ctx, source, documents)
		if err != nil {
			return err
		}
		refusals = append(refusals, refused...)
	}
	rejects := make([]*kgo.Record, len(refusals))
	for i, refusal := range refusals {
		rejects[i] = w.env.Bus.RejectRecord(w.reject(refusal))
	}
	if len(refusals) > 0 {
		w.env.Log.Warn("documents were not indexed; qstream watch rejects shows them", "documents", len(refusals), "first", refusals[0].Reason)
	}
	w.stored.Add(float64(len(records) - len(refusals)))
	w.rejected.Add(float64(len(refusals)))
	return kafka.Send(ctx, client, rejects...)
}

func (w *worker) reject(refusal opensearch.Refusal) schemas.Reject {
	document := refusal.Document
	var j schemas.Job
	_ = json.Unmarshal(document.JSON, &j) // for its seq, if it has one
	return schemas.Reject{
		Envelope: schemas.Envelope{SchemaVersion: schemas.Version, Cluster: document.Cluster, Scheduler: document.Scheduler, Stream: w.env.Bus.Stream, Seq: j.Seq},
		Stage:    "opensearch", Reason: refusal.Reason.Error(), Line: wire.Excerpt(document.JSON),
	}
}

func (w *worker) writeTo(ctx context.Context, source job.Source, documents []wire.Document) ([]opensearch.Refusal, error) {
	for {
		if w.targets[source] == nil {
			name, err := w.open(ctx, source)
			if err != nil {
				return nil, err
			}
			w.targets[source] = &target{index: name, checked: time.Now()}
		}
		refusals, err := w.index.Write(ctx, opensearch.Alias(source), documents, opensearch.WriteOptions{})
		if !opensearch.HasStatus(err, http.StatusNotFound) {
			w.targets[source].written = time.Now()
			return refusals, err
		}
		w.env.Log.Warn("the index is gone, so a new one is begun; qstream replay restores its history", "alias", opensearch.Alias(source))
		delete(w.targets, source)
	}
}

// open returns the index behind a source's alias, which it creates if need be.
func (w *worker) open(ctx context.Context, source job.Source) (string, error) {
	catalog, err := w.index.Survey(ctx, source)
	if err == nil {
		err = catalog.CheckForeign(source)
	}
	if catalog.Outdated {
		w.env.Log.Warn("the index has the mapping of an earlier release; it keeps working, and qstream replay renews it", "alias", opensearch.Alias(source))
	}
	if err != nil {
		return "", err
	}
	if catalog.Serving != "" {
		// A write that was stopped may have left this off.
		return catalog.Serving, w.index.MapNewFields(ctx, catalog.Serving, true)
	}
	name, err := w.index.Create(ctx, source, true)
	if err != nil {
		if other, _ := w.index.Behind(ctx, opensearch.Alias(source)); other != "" && other != opensearch.Alias(source) {
			return other, nil // a replay, or the partition's last owner, was quicker
		}
		return "", err
	}
	w.env.Log.Info("created an index", "index", name, "alias", opensearch.Alias(source))
	return name, nil
}

func (w *worker) aliasMoved(ctx context.Context) (moved bool, err error) {
	for source, t := range w.targets {
		if time.Since(t.checked) < swapInterval || t.checked.Sub(t.written) > swapWindow {
			continue
		}
		name, err := w.index.Behind(ctx, opensearch.Alias(source))
		if err != nil {
			return false, err
		}
		if t.checked = time.Now(); name != "" && name != t.index {
			moved, t.index = true, name
		}
	}
	return moved, nil
}
