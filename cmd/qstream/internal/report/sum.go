package report

import (
	"strconv"

	"github.com/qstream-hpc/qstream/internal/job/document"
)

// Sum is the figures of some runs.
type Sum struct {
	Jobs, Unpriced  int64
	CoreHours, Cost float64
	// waitSeconds is the sum of the waits that are known, and knownWaits their number.
	waitSeconds float64
	knownWaits  int64
}

func sumOf(run document.Fields) Sum {
	sum := Sum{Jobs: 1}
	if coreHours, known := run.Number("core_hours"); known {
		sum.CoreHours = coreHours
	}
	if wait, known := run.Number("wait_seconds"); known {
		sum.waitSeconds = wait
		sum.knownWaits = 1
	}
	if cost, known := run.Number("cost"); known {
		sum.Cost = cost
	} else {
		sum.Unpriced = 1
	}
	return sum
}

func (s *Sum) add(other Sum) {
	s.Jobs += other.Jobs
	s.Unpriced += other.Unpriced
	s.CoreHours += other.CoreHours
	s.Cost += other.Cost
	s.waitSeconds += other.waitSeconds
	s.knownWaits += other.knownWaits
}

// meanWait is in seconds.
func (s *Sum) meanWait() float64 { return s.waitSeconds / float64(max(s.knownWaits, 1)) }

// isUnpriced says that there are runs, and that none has a cost. To show 0 for them would say that they were free.
func (s *Sum) isUnpriced() bool { return s.Jobs > 0 && s.Unpriced == s.Jobs }

// formatCost is empty if the runs are unpriced.
func (s *Sum) formatCost(decimals int) string {
	if s.isUnpriced() {
		return ""
	}
	return strconv.FormatFloat(s.Cost, 'f', decimals, 64)
}
