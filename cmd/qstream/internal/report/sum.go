package report

import (
	"math"
	"slices"
	"strconv"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

// Sum is the figures of some runs.
type Sum struct {
	Jobs, Unpriced int64
	// waitSeconds is the sum of the waits that are known, and knownWaits their number.
	waitSeconds float64
	knownWaits  int64
	// ownWaits has each queued_seconds, if a percentile is to be shown.
	ownWaits []int64

	coreHours, cost, gpuHours floatsum.Sum
	cpu, memory               efficiency
}

// efficiency is a mean of fractions, each weighted by what its run held.
type efficiency struct {
	used, held floatsum.Sum
	// unused is not held less used, in which one run's excess would hide another's waste.
	unused floatsum.Sum
}

func (e *efficiency) add(fraction, held float64) {
	e.used.Add(fraction * held)
	e.held.Add(held)
	e.unused.Add(max(1-fraction, 0) * held)
}

func (e *efficiency) merge(other *efficiency) {
	e.used.Merge(other.used)
	e.held.Merge(other.held)
	e.unused.Merge(other.unused)
}

func (e *efficiency) value() (fraction float64, known bool) {
	return e.used.Value() / e.held.Value(), e.held.Value() > 0
}

// sumOf has only the usual columns' figures.
func sumOf(run document.Fields) Sum {
	sum := Sum{Jobs: 1}
	if coreHours, known := run.Number("core_hours"); known {
		sum.coreHours.Add(coreHours)
	}
	if wait, known := run.Number("wait_seconds"); known {
		sum.waitSeconds = wait
		sum.knownWaits = 1
	}
	if cost, known := run.Number("cost"); known {
		sum.cost.Add(cost)
	} else {
		sum.Unpriced = 1
	}
	return sum
}

func (o *Options) sumOfPart(part *Part) Sum {
	run := part.Run
	sum := Sum{Jobs: 1}
	if wait, known := run.Wait(); known {
		sum.waitSeconds = float64(wait)
		sum.knownWaits = 1
	}
	if wait, known := run.OwnWait(); known && len(o.Show) > 0 {
		sum.ownWaits = []int64{wait}
	}
	sum.cost.Add(part.Bill.Cost)
	if part.Bill.Unpriced != nil {
		sum.Unpriced = 1
	}
	if !run.HasCoreHours() {
		return sum
	}
	sum.coreHours.Add(run.CoreHours(part.Within))
	if len(o.Show) == 0 {
		return sum
	}
	sum.gpuHours.Add(run.GPUHours(part.Within))
	if fraction, known := run.CPUEfficiency(); known {
		sum.cpu.add(fraction, sum.CoreHours())
	}
	if fraction, known := run.MemoryEfficiency(); known {
		sum.memory.add(fraction, run.Memory()*run.Span().Overlap(part.Within).Hours())
	}
	return sum
}

func (s *Sum) add(other *Sum) {
	s.addCounts(other)
	s.addFigures(other)
}

// addCounts adds what a run has once, however it is split.
func (s *Sum) addCounts(other *Sum) {
	s.Jobs += other.Jobs
	s.Unpriced += other.Unpriced
	s.waitSeconds += other.waitSeconds
	s.knownWaits += other.knownWaits
	s.ownWaits = append(s.ownWaits, other.ownWaits...)
}

// addFigures adds what grows with a run's time.
func (s *Sum) addFigures(other *Sum) {
	s.coreHours.Merge(other.coreHours)
	s.cost.Merge(other.cost)
	s.gpuHours.Merge(other.gpuHours)
	s.cpu.merge(&other.cpu)
	s.memory.merge(&other.memory)
}

// CoreHours leaves out the runs of which the log does not tell them.
func (s *Sum) CoreHours() float64 { return s.coreHours.Value() }

// Cost leaves out the unpriced runs.
func (s *Sum) Cost() float64 { return s.cost.Value() }

// meanWait is in seconds.
func (s *Sum) meanWait() float64 { return s.waitSeconds / float64(max(s.knownWaits, 1)) }

func (s *Sum) waitPercentile(percent float64) (seconds float64, known bool) {
	if len(s.ownWaits) == 0 {
		return 0, false
	}
	return float64(Percentile(s.ownWaits, percent)), true
}

// Percentile is the shortest wait that so many in a hundred did not exceed. There must be some, and it sorts them.
func Percentile[T int32 | int64](waits []T, percent float64) T {
	slices.Sort(waits)
	rank := int(math.Ceil(percent * float64(len(waits)) / 100))
	return waits[rank-1]
}

// isUnpriced says that there are runs, and that none has a cost. To show 0 for them would say that they were free.
func (s *Sum) isUnpriced() bool { return s.Jobs > 0 && s.Unpriced == s.Jobs }

// formatCost is empty if the runs are unpriced.
func (s *Sum) formatCost(decimals int) string {
	if s.isUnpriced() {
		return ""
	}
	return strconv.FormatFloat(s.Cost(), 'f', decimals, 64)
}
