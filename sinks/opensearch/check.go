package opensearch

import (
	"context"
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// evidence is what a check of an index goes by. Its cost does not grow with the index.
type evidence struct {
	// witnesses are the last run of each batch since the last check, and of the one before. Batches are written
	// in order, so an index that has gone back to an earlier state has lost one of them.
	witnesses []string
	// runs is the index's count at the last check.
	runs int64
	// oldest is the source's first document in the jobs topic. If the one that it follows is not in the index,
	// no review can bring it.
	oldest           *message
	isOldestFollowed bool
	// newest is the source's last document, which tells of the latest amendment.
	newest  message
	refused int
	// replacedAt has the offset of each document that deletes another, by the other's id.
	replacedAt map[string]int64
}

// beginReview keeps the newest document, which the jobs topic may no longer have.
func (e *evidence) beginReview() {
	newest := e.newest
	*e = evidence{newest: newest, oldest: &newest, replacedAt: e.replacedAt}
}

func (e *evidence) noteRead(messages []message) {
	first := messages[0]
	if e.oldest == nil || first.offset < e.oldest.offset {
		e.oldest = &first
		e.isOldestFollowed = false
	}
	if last := messages[len(messages)-1]; last.offset >= e.newest.offset {
		e.newest = last
	}
	for _, m := range messages {
		if m.Replaces != "" {
			e.replacedAt[m.Replaces] = max(e.replacedAt[m.Replaces], m.offset)
		}
	}
}

// isReplaced recognises a document that a later one deletes. Bringing it back would count its run twice.
func (e *evidence) isReplaced(m message) bool { return m.offset < e.replacedAt[m.RunID] }

func (e *evidence) noteWritten(documents []wire.Document, refusals []opensearch.Refusal) {
	e.refused += len(refusals)
	for _, doc := range documents {
		if doc.Replaces != "" {
			e.witnesses = slices.DeleteFunc(e.witnesses, func(runID string) bool { return runID == doc.Replaces })
		}
	}
	if len(documents) == 0 || len(refusals) > 0 {
		return
	}
	last := documents[len(documents)-1]
	if last.YieldsTo == "" { // otherwise it may not have been stored
		e.witnesses = append(e.witnesses, last.RunID)
	}
}

// check looks for signs that a source's index has lost documents, and gives one that had a fault another try.
func (x *indices) check(ctx context.Context, t *target) error {
	if t.fault != nil {
		t.fault = nil
		return t.attempt(ctx, func() error { return x.tryAgain(ctx, t) })
	}
	return t.attempt(ctx, func() error {
		if _, err := x.lookAgain(ctx, t); err != nil || x.inDoubt {
			return err
		}
		if err := x.checkWitnesses(ctx, t); err != nil {
			return err
		}
		if err := x.checkReplayed(ctx, t); err != nil {
			return err
		}
		return x.checkOldest(ctx, t)
	})
}

// tryAgain writes one document, since a review of an index that still has its fault would be wasted.
func (x *indices) tryAgain(ctx context.Context, t *target) error {
	t.Standing = opensearch.Standing{}
	if _, err := x.write(ctx, t, []wire.Document{t.newest.Document}); err != nil {
		return err
	}
	x.inDoubt = true
	return nil
}

func (x *indices) checkWitnesses(ctx context.Context, t *target) error {
	runs, err := x.client.Count(ctx, t.alias(), nil)
	if err != nil {
		return err
	}
	x.inDoubt = x.inDoubt || runs < t.runs
	t.runs = runs
	// One search clears most witnesses. Only those written too lately to be searchable need a request each.
	isSearchable, err := x.client.Stored(ctx, t.alias(), t.witnesses)
	if err != nil {
		return err
	}
	for _, runID := range t.witnesses {
		if isSearchable[runID] {
			continue
		}
		isThere, err := x.client.Has(ctx, t.alias(), runID)
		if err != nil {
			return err
		}
		x.inDoubt = x.inDoubt || !isThere
	}
	t.witnesses = slices.Clone(t.witnesses[max(len(t.witnesses)-1, 0):])
	return nil
}

// checkReplayed notices an index from before the last replay, whose prices the jobs topic does not have.
func (x *indices) checkReplayed(ctx context.Context, t *target) error {
	last := t.lastReplayed
	t.lastReplayed = t.Replayed
	isComparable := t.Replayed.Stream == last.Stream || t.Replayed.Stream == ""
	if !isComparable || t.Replayed.Next >= last.Next {
		return nil
	}
	t.Lacking = true
	return x.client.MarkLacking(ctx, t.Index)
}

func (x *indices) checkOldest(ctx context.Context, t *target) error {
	if t.oldest == nil || t.isOldestFollowed || t.Lacking {
		return nil
	}
	before := t.oldest.Follows
	stream, _ := originOf(t.oldest.Document)
	if before.RunID != "" && !t.Replayed.Covers(stream, before.Line) {
		isThere, err := x.client.Has(ctx, t.Index, before.RunID)
		if err != nil {
			return err
		}
		if !isThere {
			t.Lacking = true
			return x.client.MarkLacking(ctx, t.Index)
		}
	}
	t.isOldestFollowed = true
	return nil
}

// findings are what the sink cannot mend.
func (t *target) findings() (findings []wire.Finding) {
	add := func(remedy, format string, args ...any) {
		findings = append(findings, wire.Finding{Problem: fmt.Sprintf(format, args...), Remedy: remedy})
	}
	if t.fault != nil {
		remedy := "mend that"
		if opensearch.IsIndexBlocked(t.fault) {
			remedy = "open the index or lift its index.blocks.* setting; one for a full disk goes when there is room"
		}
		add(remedy+". Its runs wait in the jobs topic, and then follow",
			"nothing is written to %s: %v", t.alias(), t.fault)
		return findings
	}
	replay := "run " + wire.Command(t.source, "replay")
	if t.Lacking {
		add(replay, "%s lacks runs or prices that the jobs topic does not have", t.alias())
	}
	stream, _ := originOf(t.newest.Document)
	if amended := t.newest.Amended; amended > 0 && !t.Replayed.Covers(stream, amended) {
		add(replay, "%s is from before files were forgotten, brought back or sent again", t.alias())
	}
	if t.refused > 0 {
		add("qstream watch rejects says why; mend that, and "+replay, "%s has refused runs", t.alias())
	}
	return findings
}
