package opensearch

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// review reads a partition of the jobs topic again from its start, and writes what the indices lack.
//
// A commit only says that an index once had a document. The index may since have been deleted or put back from
// a copy, or the commit set by hand. So a worker begins with a review, and makes another on any sign of such a loss.
type review struct {
	bus       *kafka.Bus
	partition int32
	indices   *indices
	reader    *kgo.Client
	// wanted chooses the sources.
	wanted    func(job.Source) bool
	next, end int64
	restored  map[job.Source]int
}

func (x *indices) newReview(bus *kafka.Bus, partition int32, end int64, wanted func(job.Source) bool) *review {
	x.inDoubt = false
	for _, t := range x.bySource {
		t.beginReview()
	}
	return &review{
		bus: bus, partition: partition, indices: x, wanted: wanted, end: end, restored: map[job.Source]int{},
	}
}

func (r *review) isDone() bool { return r.next >= r.end }

func (r *review) close() {
	if r.reader != nil {
		r.reader.Close()
	}
	for source, runs := range r.restored {
		r.indices.log.Warn("the index lacked runs, which were written again from the jobs topic",
			"alias", opensearch.Alias(source), "runs", runs)
	}
}

// step reviews one batch, so that new documents need not wait for the whole.
func (r *review) step(ctx context.Context) error {
	records, err := r.read(ctx)
	if err != nil {
		return err
	}
	bySource, _ := groupBySource(records)
	for source, messages := range bySource {
		if !r.wanted(source) {
			continue
		}
		t := r.indices.of(source)
		t.noteRead(messages)
		if err := t.attempt(ctx, func() error { return r.restore(ctx, t, messages) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *review) read(ctx context.Context) (records []*kgo.Record, err error) {
	if r.reader != nil {
		records, err = r.bus.PollFor(ctx, swapInterval, r.reader, opensearch.BatchDocuments)
	}
	if err != nil {
		return nil, err
	}
	if len(records) > 0 {
		r.next = records[len(records)-1].Offset + 1
		return slices.DeleteFunc(records, func(record *kgo.Record) bool { return record.Offset >= r.end }), nil
	}
	// Kafka may have deleted all that is left to read.
	start, _, err := r.bus.Span(ctx, kafka.Jobs, r.partition)
	r.next = max(r.next, start)
	if err == nil && r.reader == nil && !r.isDone() {
		r.reader, err = readFrom(r.bus, r.partition, r.next)
	}
	return nil, err
}

func (r *review) restore(ctx context.Context, t *target, messages []message) error {
	if err := r.indices.open(ctx, t); err != nil {
		return err
	}
	messages = slices.DeleteFunc(messages, func(m message) bool {
		return m.sent.Before(t.UnknownBefore) || t.isReplaced(m)
	})
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.RunID
	}
	isStored, err := r.indices.client.Stored(ctx, t.alias(), ids)
	if err != nil && !opensearch.IsNotFound(err) {
		return err
	}
	var due []wire.Document
	var unseen []string
	for _, m := range messages {
		// That a run is there says nothing of its corrections.
		if isStored[m.RunID] && m.Revision == 0 && m.Replaces == "" || t.wasReplayed(m.Document) {
			continue
		}
		due = append(due, m.Document)
		if !isStored[m.RunID] && m.YieldsTo == "" {
			unseen = append(unseen, m.RunID)
		}
	}
	if len(due) == 0 {
		return nil
	}
	if err := r.countLost(ctx, t, unseen); err != nil {
		return err
	}
	_, err = r.indices.write(ctx, t, due) // what is refused was sent to the rejects the first time
	return err
}

// countLost tells runs that are lost from those that were written too lately to be searchable, by the first of them.
func (r *review) countLost(ctx context.Context, t *target, unseen []string) error {
	if len(unseen) == 0 {
		return nil
	}
	isThere, err := r.indices.client.Has(ctx, t.alias(), unseen[0])
	if !isThere {
		r.restored[t.source] += len(unseen)
	}
	return err
}

// message is a document with its place in the jobs topic.
type message struct {
	wire.Document
	offset int64
	sent   time.Time
}
