package runs

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
)

const (
	// An ending is remembered for between one and two of these periods. A repeat that comes later still
	// has its run's id and no higher revision, so the index, convert and report take no notice of it.
	endingsPeriod = 2 * day
	// A period lasts until it has this many endings, so a small site remembers for much longer.
	leastEndings  = 4096
	deletionsKept = 4096

	// A departed job whose end may yet come keeps its runs' records for the first of these times,
	// and their ids for the second. Any other is kept as long as an ending.
	recordsKeptFor = 30 * day
	idsKeptFor     = year
)

// Memory is what a tracker keeps of the jobs that have left, so as to tell a correction from a repeat.
// It forgets by the log's own time, so a busy day does not shorten it.
type Memory struct {
	// Departed are the jobs that left without an end, or had more to them than one run and its end.
	Departed map[string]*Job
	// Endings and OlderEndings are of all jobs that had an end, by endingKey. PeriodBegan is when Endings was new.
	Endings, OlderEndings map[uint64]Ending
	PeriodBegan           int64
	// Recent has digests of the latest deletions, and any that upgrade.go reads.
	Recent recent.Set[uint64]

	// CountsRuns says that the latest end had a run_count, if HasSeenEnd.
	CountsRuns, HasSeenEnd bool
	// Swept and Tidied are when Expire last looked at the live jobs, and Tidy at these.
	Swept, Tidied int64
}

// Ending is the little that is kept of a job's last run.
type Ending struct {
	Start, Count, Written int64
}

// Remembered is the number of jobs of which something is kept.
func (m *Memory) Remembered() int { return len(m.Departed) + len(m.Endings) + len(m.OlderEndings) }

// find returns a job that is live or has departed, or nil.
func (t *Tracker) find(id string) *Job {
	if live := t.Jobs[id]; live != nil {
		return live
	}
	return t.Departed[id]
}

// dismiss takes a job out of the live ones, and keeps it if it has had a run.
func (t *Tracker) dismiss(id string, tracked *Job) {
	delete(t.Jobs, id)
	if len(tracked.Closures) == 0 {
		delete(t.Departed, id)
		return
	}
	if t.Departed == nil {
		t.Departed = map[string]*Job{}
	}
	t.Departed[strings.Clone(id)] = tracked
}

func endingKey(e *job.Event) uint64 { return digest(e.JobID) + uint64(e.Created) }

func (m *Memory) rememberEnding(e *job.Event) {
	if m.Endings == nil {
		m.Endings = map[uint64]Ending{}
	}
	m.Endings[endingKey(e)] = Ending{Start: e.Start, Count: e.RunCount, Written: e.Time}
}

func (m *Memory) endingOf(e *job.Event) (Ending, bool) {
	key := endingKey(e)
	if ending, found := m.Endings[key]; found {
		return ending, true
	}
	ending, found := m.OlderEndings[key]
	return ending, found
}

// recall gives an event's job the closures of which only a trace is left.
func (t *Tracker) recall(known *Job, e *job.Event) {
	ending, hasEnded := t.endingOf(e)
	isLastRun := func(c Closure) bool { return c.Start == ending.Start && c.isOfJob(e) }
	if hasEnded && !slices.ContainsFunc(known.Closures, isLastRun) {
		known.Closures = append(known.Closures, Closure{
			By: byEnd, Settled: true, Created: e.Created, Start: ending.Start, Count: ending.Count,
			End: ending.Written, Written: ending.Written,
		})
	}
	if closure, found := t.closureInVersion1(e); found && known.closureOf(e) == nil {
		known.Closures = append(known.Closures, closure)
	}
}

func (m *Memory) rememberDeletion(id string) { m.Recent.Add(digest(id+" deleted"), deletionsKept) }

func (m *Memory) wasDeleted(id string) bool { return m.Recent.Has(digest(id + " deleted")) }

// Tidy forgets what has been kept for long enough. It looks once in each day of the log.
func (m *Memory) Tidy(now int64) {
	if !isDue(m.Tidied, day, now) {
		return
	}
	// It goes by the earlier of two looks, or one record with the wrong year would make it forget everything.
	agreed := min(now, m.Tidied)
	m.Tidied = now
	m.forget(agreed)
}

func (m *Memory) forget(now int64) {
	for id, departed := range m.Departed {
		idIsNeeded := slices.ContainsFunc(departed.Closures, needsItsID)
		switch age := now - departed.Heard; {
		case age > idsKeptFor, age > 2*endingsPeriod && !idIsNeeded:
			delete(m.Departed, id)
		case age > recordsKeptFor:
			for i := range departed.Closures {
				departed.Closures[i].Open = nil
			}
		}
	}
	if len(m.Endings) >= leastEndings && isDue(m.PeriodBegan, endingsPeriod, now) {
		m.OlderEndings = m.Endings
		m.Endings = nil
		m.PeriodBegan = now
	}
}

// needsItsID reports whether a record of the run, should one come, might give it another id, or correct it.
func needsItsID(c Closure) bool { return c.Aliased || !c.Settled }

// digest is part of the checkpoints' format.
func digest(key string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key)) // a hash cannot fail
	return hash.Sum64()
}
