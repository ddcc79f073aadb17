package opensearch

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// indices are those of one partition's sources. They are created when they are needed.
type indices struct {
	client   *opensearch.Client
	log      *slog.Logger
	bySource map[job.Source]*target
	// inDoubt says that an index may lack documents which were committed, so that a review is due.
	inDoubt bool
}

// target is a source's index, as it was when last looked at.
type target struct {
	source job.Source
	opensearch.Standing
	writtenAt, checkedAt time.Time
	// fault is why the index takes no documents. The source's are passed over meanwhile, so that other
	// sources go on, and a review brings them afterwards.
	fault error
	// lastReplayed is what Replayed was at the last check.
	lastReplayed opensearch.Replayed
	evidence
}

func newIndices(client *opensearch.Client, log *slog.Logger) *indices {
	return &indices{client: client, log: log, bySource: map[job.Source]*target{}}
}

func (x *indices) of(source job.Source) *target {
	if x.bySource[source] == nil {
		x.bySource[source] = &target{source: source, evidence: evidence{replacedAt: map[string]int64{}}}
	}
	return x.bySource[source]
}

func (t *target) alias() string { return opensearch.Alias(t.source) }

// attempt does work on an index, unless that has a fault. An error becomes its fault, and only a stop is returned.
func (t *target) attempt(ctx context.Context, work func() error) error {
	if t.fault != nil {
		return nil
	}
	err := work()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.fault = err
	return nil
}

// write stores one source's documents, and returns those that OpenSearch will never take.
func (x *indices) write(ctx context.Context, t *target, documents []wire.Document) ([]opensearch.Refusal, error) {
	for {
		if err := x.open(ctx, t); err != nil {
			return nil, err
		}
		documents := slices.DeleteFunc(slices.Clone(documents), t.wasReplayed)
		refusals, err := x.client.WriteOnce(ctx, t.alias(), documents)
		if !opensearch.IsNotFound(err) {
			t.writtenAt = time.Now()
			t.noteWritten(documents, refusals)
			return refusals, err
		}
		x.replace(t, opensearch.Standing{})
	}
}

// wasReplayed recognises a document that is not the sink's to write. The replay may have left it out on purpose.
func (t *target) wasReplayed(doc wire.Document) bool {
	if doc.Line >= t.Replayed.Next {
		return false
	}
	stream, line := originOf(doc)
	return t.Replayed.Covers(stream, line)
}

// originOf finds the line from which a document follows.
func originOf(doc wire.Document) (stream string, line int64) {
	fields, _ := document.Decode(doc.JSON) // what cannot be read is of no stream
	envelope, _ := fields.Envelope()
	if doc.Line == 0 { // version 1 has no such header, and its seq is nearly always the line's
		return envelope.Stream, envelope.Seq
	}
	return envelope.Stream, doc.Line
}

// open finds the index that serves a source, which it creates if need be.
func (x *indices) open(ctx context.Context, t *target) error {
	if t.Index != "" {
		return nil
	}
	catalog, err := x.client.Survey(ctx, t.source)
	if err != nil {
		return err
	}
	if catalog.Outdated {
		x.log.Warn("the index has the mapping of an earlier release; it keeps working, and qstream replay renews it",
			"alias", t.alias())
	}
	if err := catalog.CheckForeign(t.source); err != nil {
		return err
	}
	if catalog.Serving == "" {
		err = x.create(ctx, t, catalog)
	} else {
		err = x.client.MapNewFields(ctx, catalog.Serving, true) // a write that was stopped may have left this off
	}
	if err != nil {
		return err
	}
	t.checkedAt = time.Now()
	t.Standing, err = x.client.Standing(ctx, t.alias())
	return err
}

func (x *indices) create(ctx context.Context, t *target, catalog opensearch.Catalog) error {
	name, err := x.client.CreateServing(ctx, t.source)
	if err != nil {
		// A replay, a restore or the partition's last owner may have been quicker.
		// An index with the alias's own name is EDH's.
		other, _ := x.client.ResolveAlias(ctx, t.alias()) // if this fails too, the first error says more
		if other == "" || other == t.alias() {
			return err
		}
		return nil
	}
	x.log.Info("created an index", "index", name, "alias", t.alias())
	if catalog.Previous != "" { // the lost index was a replay's, whose prices the jobs topic does not have
		return x.client.MarkLacking(ctx, name)
	}
	return nil
}

// lookAgain reports whether the source's alias has moved to another index, or is gone.
func (x *indices) lookAgain(ctx context.Context, t *target) (hasMoved bool, err error) {
	standing, err := x.client.Standing(ctx, t.alias())
	if err != nil {
		return false, err
	}
	t.checkedAt = time.Now()
	if standing.Index == t.Index {
		t.Standing = standing
		return false, nil
	}
	x.replace(t, standing)
	return true, nil
}

func (x *indices) replace(t *target, standing opensearch.Standing) {
	if standing.Index == "" {
		x.log.Warn("the index is gone, so a new one is filled from the jobs topic; "+
			"if you have replayed since those runs ended, replay again", "alias", t.alias())
	}
	t.Standing = standing
	x.inDoubt = true
}

// swapped reports whether an alias that was lately written to has moved to another index. See swapWindow.
func (x *indices) swapped(ctx context.Context) (bool, error) {
	swapped := false
	for _, t := range x.bySource {
		if !t.isDue(time.Now()) {
			continue
		}
		err := t.attempt(ctx, func() error {
			hasMoved, err := x.lookAgain(ctx, t)
			swapped = swapped || hasMoved
			return err
		})
		if err != nil {
			return false, err
		}
	}
	return swapped, nil
}

// isDue is false for an idle source only once a check has come after its window, so that a stall skips none.
func (t *target) isDue(now time.Time) bool {
	idle := t.checkedAt.Sub(t.writtenAt) > swapWindow
	return !idle && now.Sub(t.checkedAt) >= swapInterval
}
