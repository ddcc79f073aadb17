package replay

import (
	"context"
	"fmt"
	"io"
	"math"
	"unique"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Breakdown shows what a replay would change for each group of runs.
type Breakdown interface {
	// AddBefore takes a document of the serving index.
	AddBefore(document []byte) error
	// AddAfter takes one that a replay would write, which may repeat or correct another.
	AddAfter(ctx context.Context, run wire.Document) error
	Write(w io.Writer) error
}

// summary is all that a comparison keeps of a document, so that years of runs fit in memory.
type summary struct {
	jobID  string
	digest uint64
	rank   int
	// otherID is one under which the serving index may have the run.
	otherID string
	billing
}

// billing is what a run counts for in a report.
type billing struct {
	outcome         unique.Handle[string]
	cost, coreHours float64
	isPriced        bool
}

// summaries are by run_id.
type summaries map[string]*summary

// add keeps the document that an index would.
func (s summaries) add(doc wire.Document) error {
	if earlier := s[doc.RunID]; earlier != nil && earlier.rank >= doc.Rank() {
		return nil
	}
	fields, err := document.Decode(doc.JSON)
	if err != nil {
		return fmt.Errorf("the document of run %s: %w", doc.RunID, err)
	}
	run := &summary{jobID: fields.Text("job_id"), digest: fields.Digest(), rank: doc.Rank()}
	run.otherID = otherID(doc)
	run.outcome = unique.Make(fields.Text("outcome"))
	run.cost, run.isPriced = fields.Number("cost")
	run.coreHours, _ = fields.Number("core_hours") // a run that lacks them counts for none
	s[doc.RunID] = run
	return nil
}

// takeIDsOf moves each run that a replay gives another id, so that it is compared with itself.
func (s summaries) takeIDsOf(rebuilt summaries) {
	for runID, run := range rebuilt {
		if s[runID] == nil && s[run.otherID] != nil && rebuilt[run.otherID] == nil {
			s[runID] = s[run.otherID]
			delete(s, run.otherID)
		}
	}
}

func (s summaries) cost() (total float64) {
	for _, run := range s {
		total += run.cost
	}
	return total
}

// compare says what a replay would change.
func (r *replay) compare(ctx context.Context) error {
	old, err := r.summariseIndex(ctx)
	if err != nil {
		return err
	}
	rebuilt, err := r.summariseRawTopic(ctx)
	if err != nil {
		return err
	}
	old.takeIDsOf(rebuilt)
	var added, altered, pricesLost int
	for runID, after := range rebuilt {
		if err := ctx.Err(); err != nil {
			return err
		}
		before, found := old[runID]
		switch {
		case !found:
			added++
		case before.digest != after.digest:
			altered++
		}
		if found && before.isPriced && !after.isPriced {
			pricesLost++
		}
	}
	removed := len(old) + added - len(rebuilt)
	r.say("A replay of %s would leave %d documents: %d added, %d removed, %d altered.",
		r.source, len(rebuilt), added, removed, altered)
	if r.Breakdown == nil {
		r.sayChanges(changesBetween(old, rebuilt))
	} else if err := r.Breakdown.Write(r.stdout); err != nil {
		return err
	}
	if pricesLost > 0 {
		r.say("%d priced runs would be left unpriced, which needs --force. Check --config and --prices.", pricesLost)
	}

	oldCost := old.cost()
	newCost := rebuilt.cost()
	cents := int64(math.Round(100 * (newCost - oldCost))) // an integer, so that no change is never printed as -0.00
	r.say("Their cost would go from $%.2f to $%.2f (%+.2f). Nothing was changed.", oldCost, newCost, float64(cents)/100)
	return nil
}

func (r *replay) summariseIndex(ctx context.Context) (summaries, error) {
	runs := summaries{}
	if r.catalog.Serving == "" {
		return runs, nil
	}
	bar := progressbar.New("reading the index", 0)
	defer bar.Close()
	err := r.client.Scan(ctx, r.catalog.Serving, func(hits []opensearch.Hit) error {
		for _, hit := range hits {
			if err := runs.add(wire.Document{RunID: hit.ID, JSON: hit.Source}); err != nil {
				return err
			}
			if r.Breakdown == nil {
				continue
			}
			if err := r.Breakdown.AddBefore(hit.Source); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return runs, err
}

func (r *replay) summariseRawTopic(ctx context.Context) (summaries, error) {
	runs := summaries{}
	err := r.raw.CatchUp(ctx, "replaying", func(documents []wire.Document) error {
		for _, doc := range documents {
			if err := runs.add(doc); err != nil {
				return err
			}
			if r.Breakdown == nil {
				continue
			}
			if err := r.Breakdown.AddAfter(ctx, doc); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return runs, err
}
