package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// A day can differ by thousands of runs, and all have the same remedy.
const runsNamed = 10

// attempt is what tells runs apart here. Their ids would not do: one run can have another in an older index.
type attempt struct {
	jobID      string
	start, end int64
}

// balance counts each run of one side up, and each of the other down. What is left differs.
type balance map[attempt]int

func (b balance) add(run wire.Run, count int) {
	key := attempt{run.JobID, run.Start, run.End}
	b[key] += count
	if b[key] == 0 {
		delete(b, key)
	}
}

// dayDifference has the runs of one day that only one side has, in the order of their ends.
type dayDifference struct {
	day            string
	missing, extra []attempt
}

// byDay takes what was counted up for missing.
func (b balance) byDay(zone *time.Location) (days []dayDifference) {
	byEnd := func(x, y attempt) int { return cmp.Or(cmp.Compare(x.end, y.end), cmp.Compare(x.jobID, y.jobID)) }
	for _, run := range slices.SortedFunc(maps.Keys(b), byEnd) {
		day := time.Unix(run.end, 0).In(zone).Format(time.DateOnly)
		if len(days) == 0 || days[len(days)-1].day != day {
			days = append(days, dayDifference{day: day})
		}
		last := &days[len(days)-1]
		if count := b[run]; count > 0 {
			last.missing = append(last.missing, slices.Repeat([]attempt{run}, count)...)
		} else {
			last.extra = append(last.extra, slices.Repeat([]attempt{run}, -count)...)
		}
	}
	return days
}

// sayRuns names the runs in which a copy differs from what it is made of.
func (v *verification) sayRuns(days []dayDifference, copy, original string) {
	for _, d := range days {
		if len(d.missing) > 0 {
			v.differ("%s: %s lacks %s of %s: %s", d.day, copy, countRuns(d.missing), original, v.name(d.missing))
		}
		if len(d.extra) > 0 {
			v.differ("%s: %s has %s not in %s: %s", d.day, copy, countRuns(d.extra), original, v.name(d.extra))
		}
	}
}

func countRuns(runs []attempt) string {
	if len(runs) == 1 {
		return "1 run"
	}
	return fmt.Sprintf("%d runs", len(runs))
}

func (v *verification) name(runs []attempt) string {
	var names []string
	for _, run := range runs[:min(len(runs), runsNamed)] {
		names = append(names, fmt.Sprintf("%s (%s)", run.jobID, time.Unix(run.end, 0).In(v.Zone).Format(time.TimeOnly)))
	}
	if len(runs) > runsNamed {
		names = append(names, fmt.Sprintf("and %d more", len(runs)-runsNamed))
	}
	return strings.Join(names, ", ")
}
