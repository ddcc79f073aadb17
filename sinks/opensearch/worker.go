package opensearch

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	fetchBytes   = 2 << 20
	longestRunID = 64
)

var errNotADocument = errors.New("the message is not a job document as qstream process writes it")

// worker indexes one partition, and commits what OpenSearch has taken.
type worker struct {
	bus              *kafka.Bus
	log              *slog.Logger
	claim            *kafka.Claim
	indices          *indices
	stored, rejected prometheus.Counter

	// These are set by run.
	reader *kgo.Client
	cursor *cursor
}

func (w *worker) run(ctx context.Context) error {
	from := kgo.NewOffset().At(w.claim.Committed)
	reader, err := w.bus.Reader(kafka.Jobs, w.claim.Partition, from, kgo.FetchMaxPartitionBytes(fetchBytes))
	if err != nil {
		return err
	}
	defer reader.Close()
	w.reader = reader
	w.cursor = newCursor(w.claim.Committed, time.Now())
	for {
		records, err := w.poll(ctx)
		if err != nil {
			return err
		}
		if err := w.index(ctx, records); err != nil {
			return err
		}
		if err := w.rewindAfterSwap(ctx); err != nil {
			return err
		}
	}
}

// poll returns no records after swapInterval, so that the aliases are watched on a quiet cluster too.
func (w *worker) poll(ctx context.Context) ([]*kgo.Record, error) {
	polling, cancel := context.WithTimeout(ctx, swapInterval)
	defer cancel()
	records, err := w.bus.Poll(polling, w.reader, opensearch.BatchDocuments)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ctx.Err()
	}
	return records, err
}

// index commits the records once each is either in OpenSearch or in the rejects topic.
func (w *worker) index(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	if gap := records[0].Offset - w.cursor.next; gap > 0 {
		w.log.Warn("Kafka has deleted documents that may not be indexed; qstream replay restores them",
			"partition", w.claim.Partition, "documents", gap)
	}
	bySource, refusals := groupBySource(records)
	for source, documents := range bySource {
		refused, err := w.indices.write(ctx, source, documents)
		if err != nil {
			return err
		}
		refusals = append(refusals, refused...)
	}
	w.stored.Add(float64(len(records) - len(refusals)))
	if err := w.reject(ctx, refusals); err != nil {
		return err
	}
	w.cursor.next = records[len(records)-1].Offset + 1
	w.claim.Commit(w.cursor.next)
	return nil
}

func groupBySource(records []*kgo.Record) (bySource map[job.Source][]wire.Document, unfit []opensearch.Refusal) {
	bySource = map[job.Source][]wire.Document{}
	for _, record := range records {
		doc := kafka.ReadJob(record)
		if isFit(doc) {
			bySource[doc.Source] = append(bySource[doc.Source], doc)
		} else {
			unfit = append(unfit, opensearch.Refusal{Document: doc, Reason: errNotADocument})
		}
	}
	return bySource, unfit
}

// isFit is false for what would fail a whole bulk request, or write outside the source's index.
func isFit(doc wire.Document) bool {
	hasID := doc.RunID != "" && len(doc.RunID) <= longestRunID
	isObject := bytes.HasPrefix(doc.JSON, []byte("{"))
	isOneLine := bytes.IndexByte(doc.JSON, '\n') < 0
	return doc.IsValid() && hasID && isObject && isOneLine
}

func (w *worker) reject(ctx context.Context, refusals []opensearch.Refusal) error {
	if len(refusals) == 0 {
		return nil
	}
	w.log.Warn("documents were not indexed; qstream watch rejects shows them",
		"documents", len(refusals), "first", refusals[0].Reason)
	w.rejected.Add(float64(len(refusals)))
	rejects := make([]*kgo.Record, len(refusals))
	for i, refusal := range refusals {
		rejects[i] = w.bus.RejectRecord(rejectOf(refusal, w.bus.Stream))
	}
	return w.bus.SendRejects(ctx, w.reader, rejects)
}

func rejectOf(refusal opensearch.Refusal, stream string) schemas.Reject {
	doc := refusal.Document
	// What is rejected need not be readable. Its seq is then 0.
	fields, _ := document.Decode(doc.JSON)
	envelope, _ := fields.Envelope()
	return schemas.Reject{
		Envelope: schemas.Envelope{
			SchemaVersion: schemas.Version,
			Cluster:       doc.Cluster,
			Scheduler:     doc.Scheduler,
			Stream:        stream,
			Seq:           envelope.Seq,
		},
		Stage:  "opensearch",
		Reason: refusal.Reason.Error(),
		Line:   wire.Excerpt(doc.JSON),
	}
}

func (w *worker) rewindAfterSwap(ctx context.Context) error {
	swapped, err := w.indices.swapped(ctx)
	if err != nil {
		return err
	}
	if !swapped {
		w.cursor.advanceMarks(time.Now())
		return nil
	}
	w.cursor.rewind()
	offsets := map[int32]kgo.EpochOffset{w.claim.Partition: {Epoch: -1, Offset: w.cursor.next}}
	w.reader.SetOffsets(map[string]map[int32]kgo.EpochOffset{w.bus.Name(kafka.Jobs): offsets})
	return nil
}
