package reach

import (
	"hash/maphash"
	"unsafe"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// jobKey stands for a job's id. Two jobs with one key would only make more records be read.
type jobKey uint64

var seed = maphash.MakeSeed()

func keyOf(jobID string) jobKey { return jobKey(maphash.String(seed, jobID)) }

// state is what a job's last record says of it.
type state uint8

const (
	unchanged state = iota
	running
	stopped
)

// trace is what some logs that follow each other say of a job.
type trace struct {
	// hasRecords is false if they have only its submission.
	hasRecords bool
	// hasBeginning says that its first record is its submission or a start. Otherwise its start may be in an
	// earlier log: at since, if a record tells, and in any case after the submission of its array, parent.
	hasBeginning bool
	since        int64
	parent       jobKey
	state        state
}

// then adds what later logs say.
func (t trace) then(later trace) trace {
	t.hasRecords = t.hasRecords || later.hasRecords
	if later.since != 0 && (t.since == 0 || later.since < t.since) {
		t.since = later.since
	}
	if later.state != unchanged {
		t.state = later.state
	}
	return t
}

// traces are those of one log's jobs, but for the many that start and end in it.
type traces map[jobKey]trace

// skimmer makes the traces of a log from its lines.
type skimmer struct {
	joiner accounting.Joiner
	traces traces
	// stamps are from the earliest to the latest, read in UTC.
	stamps job.Span
}

func newSkimmer() *skimmer {
	return &skimmer{traces: traces{}, stamps: job.Span{From: job.Always.To, To: job.Always.From}}
}

// finish lets go of the joiner, which has borrowed from the log's buffer.
func (s *skimmer) finish() {
	s.joiner.Flush(s.note)
	s.joiner = accounting.Joiner{}
}

func (s *skimmer) add(line *wire.Line) error {
	if line.Kind != wire.KindOversize {
		text := unsafe.String(unsafe.SliceData(line.Text), len(line.Text)) // nothing of it is kept
		s.joiner.Skim(accounting.Line{Text: text}, s.note)
	}
	return nil
}

func (s *skimmer) note(entry *accounting.Entry) {
	record := &entry.Record
	if entry.Err != nil || !record.IsJob() {
		return
	}
	s.stamps.From = min(s.stamps.From, record.Stamp.Unix())
	s.stamps.To = max(s.stamps.To, record.Stamp.Unix())
	kind := record.Kind()
	if kind == job.EventOther || kind != job.EventQueued && job.IsArrayParent(record.ID) {
		return
	}
	key := keyOf(record.ID)
	earlier, isKnown := s.traces[key]
	isWithin := kind == job.EventEnded && earlier.state == running && earlier.since == 0 && earlier.hasBeginning
	if isWithin && !accounting.MayBeRerun(entry.Text) {
		delete(s.traces, key)
		return
	}
	news, matters := traceOf(entry, kind)
	switch {
	case isKnown:
		s.traces[key] = earlier.then(news)
	case matters:
		s.traces[key] = news
	}
}

func traceOf(entry *accounting.Entry, kind job.EventKind) (news trace, matters bool) {
	switch kind {
	case job.EventQueued:
		return trace{hasBeginning: true}, true
	case job.EventStarted:
		return trace{hasRecords: true, hasBeginning: true, state: running}, true
	}
	event := entry.Event(0)
	if kind == job.EventAltered && event.Walltime == 0 {
		return trace{}, false
	}
	news = trace{hasRecords: true, since: max(event.Start, 0)}
	if event.RunCount > 1 && event.Created > 0 { // the wait and the boot time depend on its earlier runs
		news.since = event.Created
	}
	if parent, isSubjob := job.ParentOf(event.JobID); isSubjob {
		news.parent = keyOf(parent)
	}
	switch kind {
	case job.EventEnded, job.EventRequeued, job.EventDiscarded, job.EventAborted, job.EventMoved:
		news.state = stopped
	}
	return news, true
}
