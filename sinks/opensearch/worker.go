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
	"github.com/qstream-hpc/qstream/internal/selfcheck"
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
	checks           *selfcheck.Monitor
	stored, rejected prometheus.Counter

	// These are set by run.
	reader *kgo.Client
	cursor *cursor
	// review is nil unless one is under way.
	review    *review
	checkedAt time.Time
}

func (w *worker) run(ctx context.Context) error {
	reader, err := readFrom(w.bus, w.claim.Partition, w.claim.Committed)
	if err != nil {
		return err
	}
	defer reader.Close()
	defer w.endReview()
	w.reader = reader
	w.cursor = newCursor(w.claim.Committed, time.Now())
	w.indices.inDoubt = w.claim.Committed > 0
	for {
		for _, step := range []func(context.Context) error{w.index, w.rewindAfterSwap, w.reviewOn, w.checkIfDue} {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
}

func readFrom(bus *kafka.Bus, partition int32, offset int64) (*kgo.Client, error) {
	return bus.Reader(kafka.Jobs, partition, kgo.NewOffset().At(offset), kgo.FetchMaxPartitionBytes(fetchBytes))
}

// index commits the next records once each is in OpenSearch or in the rejects topic, or is left to a review.
func (w *worker) index(ctx context.Context) error {
	patience := swapInterval // so that the aliases are watched on a quiet cluster too
	if w.review != nil {
		patience = time.Millisecond
	}
	records, err := w.bus.PollFor(ctx, patience, w.reader, opensearch.BatchDocuments)
	if len(records) == 0 {
		return err
	}
	if gap := records[0].Offset - w.cursor.next; gap > 0 {
		w.log.Warn("Kafka has deleted documents that may not be indexed; qstream replay restores them",
			"partition", w.claim.Partition, "documents", gap)
		w.indices.inDoubt = true
	}
	next := records[len(records)-1].Offset + 1
	bySource, refusals := groupBySource(records)
	for source, messages := range bySource {
		refused, err := w.write(ctx, w.indices.of(source), messages)
		if err != nil {
			return err
		}
		refusals = append(refusals, refused...)
	}
	if err := w.reject(ctx, refusals); err != nil {
		return err
	}
	w.cursor.next = next
	w.claim.Commit(next)
	return nil
}

func (w *worker) write(ctx context.Context, t *target, messages []message) (refusals []opensearch.Refusal, err error) {
	t.noteRead(messages)
	documents := make([]wire.Document, len(messages))
	for i, m := range messages {
		documents[i] = m.Document
	}
	err = t.attempt(ctx, func() (err error) {
		refusals, err = w.indices.write(ctx, t, documents)
		if err == nil {
			w.stored.Add(float64(len(documents) - len(refusals)))
		}
		return err
	})
	return refusals, err
}

func groupBySource(records []*kgo.Record) (bySource map[job.Source][]message, unfit []opensearch.Refusal) {
	bySource = map[job.Source][]message{}
	for _, record := range records {
		doc := kafka.ReadJob(record)
		if isFit(doc) {
			bySource[doc.Source] = append(bySource[doc.Source], message{doc, record.Offset, record.Timestamp})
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

// reviewOn takes the review one step further, and begins one if it is due.
func (w *worker) reviewOn(ctx context.Context) error {
	if w.indices.inDoubt {
		w.endReview()
		w.review = w.indices.newReview(w.bus, w.claim.Partition, w.cursor.next, func(job.Source) bool { return true })
	}
	if w.review == nil {
		return nil
	}
	err := w.review.step(ctx)
	if w.review.isDone() {
		w.endReview()
		w.checkedAt = time.Time{}
	}
	return err
}

func (w *worker) endReview() {
	if w.review != nil {
		w.review.close()
		w.review = nil
	}
}

// checkIfDue says nothing good of an index that is being reviewed, since it has yet to be seen whole.
func (w *worker) checkIfDue(ctx context.Context) error {
	if time.Since(w.checkedAt) < wire.CheckInterval || len(w.indices.bySource) == 0 {
		return nil
	}
	w.checkedAt = time.Now()
	for _, t := range w.indices.bySource {
		if w.review == nil {
			if err := w.indices.check(ctx, t); err != nil {
				return err
			}
		}
		findings := t.findings()
		isReviewed := w.review == nil && !w.indices.inDoubt
		if isReviewed || len(findings) > 0 {
			w.checks.Report(t.source, wire.Check{Stage: wire.StageOpenSearch, Findings: findings})
		}
	}
	return nil
}
