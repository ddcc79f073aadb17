package report

import (
	"iter"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors"
)

// Part is what one row gets of a run: all of it, or in a split report some of its time.
type Part struct {
	Run    *job.Run
	Within job.Span
	Bill   job.Bill

	// group has the row's values.
	group []string
	// isLeftOut says that a filter does not pass it.
	isLeftOut bool
	sum       Sum
}

// addRun does the costly work outside the lock, and so on every core.
func (r *Report) addRun(run processors.PricedRun) {
	whole := run.Bill(job.Always)
	document := run.Document(&whole)
	var parts []Part
	for at, within := range r.spansOf(run.Run) {
		part := Part{Run: run.Run, Within: within, Bill: whole}
		if !within.Has(run.Start) || !within.Has(run.End) {
			part.Bill = run.Bill(within)
		}
		if part.isEmpty() {
			continue
		}
		fields := r.fieldsOf(document, at)
		part.isLeftOut = !passes(r.Where, fields)
		part.group = r.groupOf(fields)
		part.sum = r.sumOfPart(&part)
		parts = append(parts, part)
	}

	r.lock.Lock()
	defer r.lock.Unlock()
	r.audit.Observe(run.Run, whole.Labels)
	r.look(r.fieldsOf(document, run.Booked()))
	r.addParts(parts, run.IsOverdue)
}

// spansOf yields the spans in which a run may have a part, each with a time that tells its day.
func (r *Report) spansOf(run *job.Run) iter.Seq2[int64, job.Span] {
	period := r.Span()
	return func(yield func(int64, job.Span) bool) {
		if !r.Split || run.CheckTimes() != nil {
			if period.Has(run.Booked()) {
				yield(run.Booked(), job.Always)
			}
			return
		}
		end := run.End
		if run.EndUnknown { // it may have gone on until it was given up, so each period until then is in doubt
			end = max(end, run.Written)
		}
		for at := max(run.Start, period.From); at <= end && at < period.To; {
			span := r.stepAround(at).Overlap(period)
			if !yield(at, span) {
				return
			}
			at = span.To
		}
	}
}

// stepAround is the day or the month of a time, if the report tells those apart, and otherwise all time.
func (r *Report) stepAround(at int64) job.Span {
	switch {
	case r.mentions("end_day"):
		return DayOf(time.Unix(at, 0).In(r.Zone))
	case r.mentions("end_month"):
		return MonthOf(time.Unix(at, 0).In(r.Zone))
	}
	return job.Always
}

// isEmpty is true of the part that a run leaves when it ends just as a period begins.
func (p *Part) isEmpty() bool {
	endsThere := p.Within.From == p.Run.End && p.Run.Start < p.Run.End && !p.Run.EndUnknown
	return endsThere && len(p.Bill.Charges) == 0
}

// addParts counts a run once in the total, and once in each row.
func (r *Report) addParts(parts []Part, isOverdue bool) {
	var lastRow *Row
	for i := range parts {
		part := &parts[i]
		if part.isLeftOut {
			continue
		}
		row := r.rowOf(part.group)
		row.addFigures(&part.sum)
		r.Total.addFigures(&part.sum)
		if row != lastRow {
			row.addCounts(&part.sum)
		}
		if lastRow == nil {
			r.Total.addCounts(&part.sum)
			r.noteRun(part, isOverdue)
		}
		lastRow = row
		if r.Each != nil {
			r.Each(row, part)
		}
	}
	if len(parts) > 0 {
		r.noteLabels(&parts[0], lastRow != nil)
	}
}

func (r *Report) noteRun(part *Part, isOverdue bool) {
	if part.Bill.Unpriced != nil {
		r.unpriced[part.Bill.Unpriced.Error()]++
	}
	if isOverdue {
		r.Short.Overdue++
	}
	if r.Split && r.Outlasts(part.Run) {
		r.outlasting.add(part.Run)
	}
	if r.tariff.HidesInstancePrice(part.Run) {
		r.instancesAtSiteRate++
	}
}
