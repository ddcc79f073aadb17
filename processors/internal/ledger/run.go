package ledger

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/processors/internal/document"
)

// OpenRun is a run that has not ended. Times are epoch seconds. It keeps records
// as text, which takes half the memory of their attributes.
type OpenRun struct {
	// Record is the S record, or empty if the run began before the log did.
	Record         string
	Created, Start int64
	// Skew is what a wrong time zone adds to the stamps.
	Skew int64
	// Last is when the log last spoke of the run.
	Last                  int64
	Deleted, Checkpointed bool
	// A suspension that lasts has no To.
	Suspensions []document.Span
	// Releases are the phases that are over. Holding is the record of the present one.
	Releases []Release
	Holding  string
}

// Release is the end of a phase, and the u record that describes it.
type Release struct {
	At     int64
	Record string
}

func openRun(e *accounting.Entry, at int64) *OpenRun {
	run := &OpenRun{Record: e.Text, Created: e.Record.Attrs.Int("ctime"), Start: e.Record.Attrs.Int("start")}
	// Zones differ by quarters of an hour. An S that is late by just that much is far rarer than
	// a log read in the wrong zone, which would put every suspension outside its run.
	gap := time.Duration(at-run.Start) * time.Second
	if zones := gap.Round(15 * time.Minute); run.Start > 0 && (gap-zones).Abs() < time.Minute && zones.Abs() <= 26*time.Hour {
		run.Skew = int64(zones / time.Second)
	}
	run.Last = run.correct(at)
	return run
}

func (o *OpenRun) hasStart() bool         { return o != nil && o.Record != "" }
func (o *OpenRun) began(start int64) bool { return o.hasStart() && o.Start == start }
func (o *OpenRun) correct(at int64) int64 { return at - o.Skew }

func (o *OpenRun) note(e *accounting.Entry, at int64) {
	o.Last = o.correct(at)
	suspended := len(o.Suspensions) > 0 && o.Suspensions[len(o.Suspensions)-1].To == 0
	switch kind := e.Record.Type; kind {
	case 'z':
		if !suspended {
			o.Suspensions = append(o.Suspensions, document.Span{From: o.Last})
		}
	case 'r':
		if suspended {
			o.Suspensions[len(o.Suspensions)-1].To = o.Last
		}
	case 'u':
		o.Releases = append(o.Releases, Release{o.Last, e.Text})
	case 'c', 'e', 's':
		o.Holding = e.Text
	case 'C', 'T':
		o.Checkpointed = kind == 'C'
	}
}

// describe adds the phases and suspensions that fall within a run.
func (o *OpenRun) describe(run *document.Run) {
	if run.Start <= 0 || run.End < run.Start {
		return
	}
	for _, span := range o.Suspensions {
		if span.To == 0 {
			span.To = max(run.End, span.From)
		}
		if span.To >= run.Start { // a restart from a checkpoint leaves earlier ones behind
			run.Suspensions = append(run.Suspensions, document.Span{From: clamp(span.From, run.Start, run.End), To: clamp(span.To, run.Start, run.End)})
		}
	}
	if len(o.Releases) == 0 && o.Holding == "" {
		return
	}
	from := run.Start
	for _, release := range o.Releases {
		to := clamp(release.At, from, run.End)
		run.Phases = append(run.Phases, document.Phase{Span: document.Span{From: from, To: to}, Attrs: attrsOf(release.Record)})
		from = to
	}
	last := document.Phase{Span: document.Span{From: from, To: run.End}, Attrs: run.Attrs}
	if o.Holding != "" {
		last.Attrs = attrsOf(o.Holding)
	}
	run.Phases = append(run.Phases, last)
}

func clamp(t, from, to int64) int64 { return min(max(t, from), to) }

func attrsOf(text string) accounting.Attrs {
	record, _ := accounting.Parse(text) // it parsed when it was stored
	return record.Attrs
}
