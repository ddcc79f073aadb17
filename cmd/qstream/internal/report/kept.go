package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/shortfall"
)

// This file is for a server that keeps a little of each run, and so can make a report without reading history.

// unknown stands for a figure that the log does not tell.
const unknown = -1

// Figures are what a report without Split takes from a run, in few bytes.
type Figures struct {
	Cost, CoreHours float64
	// Seconds is the run's length, in the unit of its waits. These five are negative where they are not known.
	Seconds, Wait, OwnWait int32
	CPU, Memory            float32
	byteHours              float32
}

// FiguresOf takes a run's whole bill.
func FiguresOf(run *job.Run, bill *job.Bill) Figures {
	f := Figures{Cost: bill.Cost, Seconds: unknown, Wait: unknown, OwnWait: unknown, CPU: unknown, Memory: unknown}
	if run.CheckTimes() == nil {
		f.Seconds = int32(min(run.Span().Seconds(), math.MaxInt32))
	}
	if wait, known := run.Wait(); known {
		f.Wait = int32(min(wait, math.MaxInt32))
	}
	if wait, known := run.OwnWait(); known {
		f.OwnWait = int32(min(wait, math.MaxInt32))
	}
	if !run.HasCoreHours() {
		return f
	}
	f.CoreHours = run.CoreHours(job.Always)
	if fraction, known := run.CPUEfficiency(); known {
		f.CPU = float32(min(fraction, math.MaxFloat32))
	}
	if fraction, known := run.MemoryEfficiency(); known {
		f.Memory = float32(min(fraction, math.MaxFloat32))
		f.byteHours = float32(run.Memory() * run.Span().Hours())
	}
	return f
}

// Alike has the values that some runs share. A field that they lack is empty.
type Alike struct {
	// Fields are as a job document spells them, and include unpriced_reason.
	Fields, Of []string
}

// Values is as [document.Fields.Values].
func (a Alike) Values(field string) []string {
	if i := slices.Index(a.Fields, field); i >= 0 && a.Of[i] != "" {
		return a.Of[i : i+1]
	}
	return nil
}

// Names are the fields.
func (a Alike) Names() []string { return a.Fields }

// NeedsOnly reports whether Figures and some fields are enough for the report. Those are spelt as in Alike.
func (o *Options) NeedsOnly(kept []string) bool {
	isKept := func(field string) bool {
		_, isPeriod := periodLayouts[field]
		isLabel := slices.Contains(o.Labels, shortestName(field))
		return isPeriod || isLabel && slices.Contains(kept, document.LabelPrefix+shortestName(field)) ||
			slices.Contains(kept, plainName(field))
	}
	lacksField := slices.ContainsFunc(o.By, func(field string) bool { return !isKept(field) })
	lacksFilter := slices.ContainsFunc(o.Where, func(filter Filter) bool { return !isKept(filter.Field) })
	return !o.Split && !lacksField && !lacksFilter
}

// Tally counts runs that are alike, and whose ends lie in one Step, in a report.
type Tally struct {
	report *Report
	// row is nil if a filter does not pass them.
	row          *Row
	unpriced     string
	isUnlabelled bool
}

// Step is the part of the period, round some time, in which runs that are alike belong to one row.
// It is empty for a time outside the period.
func (r *Report) Step(at int64) job.Span {
	if !r.Span().Has(at) {
		return job.Span{}
	}
	return r.stepAround(at).Overlap(r.Span())
}

// Notice tells the report that history has such runs, in its period or not. Their values are then no misspelling.
func (r *Report) Notice(runs Alike) {
	if r.HasDoubtsOfNames() {
		r.look(r.fieldsOf(runs, 0))
	}
}

// TallyOf takes the time at which one of the runs ended.
func (r *Report) TallyOf(runs Alike, at int64) Tally {
	fields := r.fieldsOf(runs, at)
	r.look(fields)
	tally := Tally{report: r}
	if reason := runs.Values("unpriced_reason"); reason != nil {
		tally.unpriced = reason[0]
	}
	if passes(r.Where, fields) {
		tally.row = r.rowOf(r.groupOf(fields))
		return tally
	}
	tally.isUnlabelled = slices.ContainsFunc(r.Labels, func(label string) bool {
		return r.selectsBy(label) && slices.Contains(fields.values(label), none)
	})
	return tally
}

// Add counts a run. The zero Tally counts none.
func (t Tally) Add(f *Figures) {
	if t.isUnlabelled {
		t.report.Short.Unlabelled++
	}
	if t.row == nil {
		return
	}
	if t.unpriced != "" {
		t.report.unpriced[t.unpriced]++
	}
	t.row.addKept(f, t.unpriced != "")
	t.report.Total.addKept(f, t.unpriced != "")
}

func (s *Sum) addKept(f *Figures, isUnpriced bool) {
	s.Jobs++
	if isUnpriced {
		s.Unpriced++
	}
	s.cost.Add(f.Cost)
	s.coreHours.Add(f.CoreHours)
	if f.Wait != unknown {
		s.waitSeconds += float64(f.Wait)
		s.knownWaits++
	}
	if f.CPU != unknown {
		s.cpu.add(float64(f.CPU), f.CoreHours)
	}
	if f.Memory != unknown {
		s.memory.add(float64(f.Memory), float64(f.byteHours))
	}
}

// Totals are a sum's figures. One that is not known is nil, as the cost is if all runs are unpriced.
type Totals struct {
	Jobs             int64    `json:"jobs"`
	CoreHours        float64  `json:"core_hours"`
	Cost             *float64 `json:"cost"`
	Unpriced         int64    `json:"unpriced"`
	MeanWait         float64  `json:"mean_wait_seconds"`
	CPUEfficiency    *float64 `json:"cpu_efficiency"`
	MemoryEfficiency *float64 `json:"memory_efficiency"`
	// IdleCoreHours were held and not used, by the runs that tell their CPU time.
	IdleCoreHours float64 `json:"idle_core_hours"`
}

// Totals has efficiencies only if the report was made from Figures, or shows some column.
func (s *Sum) Totals() Totals {
	return Totals{
		Jobs: s.Jobs, CoreHours: s.CoreHours(), Cost: orNull(s.Cost(), !s.isUnpriced()), Unpriced: s.Unpriced,
		MeanWait: s.meanWait(), CPUEfficiency: orNull(s.cpu.value()), MemoryEfficiency: orNull(s.memory.value()),
		IdleCoreHours: s.IdleCoreHours(),
	}
}

// IdleCoreHours is as in Totals.
func (s *Sum) IdleCoreHours() float64 { return s.cpu.unused.Value() }

// Doubts has a sentence for each thing that the total may lack.
func (r *Report) Doubts(now time.Time) []string {
	short := r.Shortfall()
	if short.Period.To.After(now) && !r.Split { // days that have yet to come lack no log
		short.Period = shortfall.Period{From: r.From}
	}
	var doubts []string
	for _, reason := range r.commonestReasons() {
		doubts = append(doubts, fmt.Sprintf("Unpriced runs: %d, since %s.", r.unpriced[reason], reason))
	}
	return slices.Concat(doubts, short.Remarks(), r.findingTexts(true))
}
