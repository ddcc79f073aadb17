package spend

import (
	"strings"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/job"
)

// Accruals has what one source's running jobs have cost so far.
//
// Pricing them all each second would take more than all else that a processor does. But between two
// records of a job, its cost grows at a steady rate. So each is priced once for each record, and once a day.
type Accruals struct {
	// jobs has those that count against some budget, by id.
	jobs map[string]*accrual
	// due has the ids of the jobs that must be priced. They count as they were until then.
	due map[string]struct{}
}

// accrual is a run's cost at one time, and how it goes on.
type accrual struct {
	start, at, goodUntil int64
	perSecond            float64
	isUnpriced           bool
	parts                []accruedPart
}

// accruedPart is as in budget.Sum.
type accruedPart struct {
	key          budget.Key
	periodEnds   int64
	cost, recent float64
}

// Going is a run that is open, as if it ended one second after At.
type Going struct {
	*Run
	// At is after the run's latest record, and so after its start, at which instances are charged for booting.
	// The second that follows it gives the steady rate.
	At int64
	// IsSteady is false if the run may stop costing without a further record.
	IsSteady bool
}

// NewAccruals returns those of a source with no job.
func NewAccruals() *Accruals {
	return &Accruals{jobs: map[string]*accrual{}, due: map[string]struct{}{}}
}

// Changed says that the log has spoken of a job whose run is open. The id is not kept.
func (a *Accruals) Changed(jobID string) {
	if _, isDue := a.due[jobID]; !isDue {
		a.due[strings.Clone(jobID)] = struct{}{}
	}
}

// Ended says that a job's run is open no longer. It counts in the ledger from now on.
func (a *Accruals) Ended(jobID string) {
	delete(a.jobs, jobID)
	delete(a.due, jobID)
}

// Due is the number of jobs that have yet to be priced.
func (a *Accruals) Due() int { return len(a.due) }

// PriceSome prices at most so many of the jobs that are due.
func (a *Accruals) PriceSome(most int, book *budget.Book, going func(jobID string) Going, now int64) {
	for id := range a.due {
		if most == 0 {
			return
		}
		most--
		delete(a.due, id)
		delete(a.jobs, id)
		if priced := accrue(going(id), book, now); priced != nil {
			a.jobs[id] = priced
		}
	}
	a.due = map[string]struct{}{} // an emptied map would stay as large, and as slow to walk, as it has been
}

// accrue returns nil for a job that counts against no budget, now or later.
func accrue(run Going, book *budget.Book, now int64) *accrual {
	priced := &accrual{start: run.Start, at: run.At, isUnpriced: run.Bill.Unpriced != nil}
	priced.perSecond = run.costIn(job.Span{From: run.At, To: run.At + 1})
	priced.goodUntil = (now/budget.Day + 1) * budget.Day // when the pace begins a day later
	if !run.IsSteady {
		priced.goodUntil = now + 1
	}

	budgets, _ := book.Of(run.View)
	hasLater := false
	for _, b := range budgets {
		switch {
		case b.Period.From > now:
			hasLater = true
			priced.goodUntil = min(priced.goodUntil, b.Period.From)
		case b.Period.To > run.Start:
			priced.parts = append(priced.parts, priced.partOf(run.Run, b, now))
		}
	}
	if len(priced.parts) == 0 && !hasLater {
		return nil
	}
	return priced
}

func (a *accrual) partOf(run *Run, b *budget.Budget, now int64) accruedPart {
	soFar := job.Span{From: b.Period.From, To: min(b.Period.To, a.at)}
	part := accruedPart{key: b.Key, periodEnds: b.Period.To, cost: run.costIn(soFar)}
	part.recent = part.cost
	if begins := budget.PaceBegins(now); begins > max(run.Start, soFar.From) {
		part.recent = run.costIn(job.Span{From: begins, To: a.at}.Overlap(soFar))
	}
	return part
}

// AddTo adds the cost up to some time to the sums that are there. It notes the jobs that time has made due.
func (a *Accruals) AddTo(sums map[budget.Key]*budget.Sum, now int64) {
	for id, priced := range a.jobs {
		if now >= priced.goodUntil {
			a.due[id] = struct{}{}
		}
		for _, part := range priced.parts {
			sum := sums[part.key]
			if sum == nil || now < priced.start { // the log is known up to a mark, and the start has come since
				continue
			}
			since := priced.perSecond * float64(min(now, part.periodEnds)-min(priced.at, part.periodEnds))
			sum.Accruing += part.cost + since
			sum.Recent += part.recent + since
			if priced.isUnpriced {
				sum.Unpriced++
			}
		}
	}
}
