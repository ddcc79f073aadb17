package page

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	runsShown    = 12
	rejectsShown = 5
	// recentIDs is how many identities are kept, to tell apart messages that share a seq.
	recentIDs = 4096
)

// ledger is what the page keeps of one source's past. Its size has a bound that no history can raise.
type ledger struct {
	runs struct {
		seen     repeats
		latest   []run // newest first
		spending spending
	}
	rejects struct {
		stream string
		// Each stage goes through the log at its own pace.
		byProcessor, bySink repeats
		count               int64
		latest              []reject // newest first
	}
}

func (l *ledger) addRun(r run, now time.Time) {
	runs := &l.runs
	// A new stream means that the logs were sent again, so the old one's runs would count twice.
	if runs.seen.stream != r.envelope.Stream {
		*runs = ledger{}.runs
	}
	if runs.seen.has(r.envelope, r.id) {
		return
	}
	runs.spending.add(r, now)
	// An old file can arrive late, so the newest message need not be the latest run.
	place := slices.IndexFunc(runs.latest, func(other run) bool { return other.End <= r.End })
	if place < 0 {
		place = len(runs.latest)
	}
	runs.latest = first(slices.Insert(runs.latest, place, r), runsShown)
}

type reject struct {
	Stage  string `json:"stage"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
	Line   string `json:"line"`
}

func (l *ledger) addReject(r schemas.Reject) {
	rejects := &l.rejects
	if rejects.stream != r.Stream {
		*rejects = ledger{}.rejects
		rejects.stream = r.Stream
	}
	seen := &rejects.bySink
	if r.Stage == "process" {
		seen = &rejects.byProcessor
	}
	shown := reject{clip(r.Stage), clip(r.File), r.Offset, clip(r.Reason), clip(r.Line)}
	if !seen.has(r.Envelope, shown.identity(r.Seq)) {
		rejects.count++
		rejects.latest = first(slices.Insert(rejects.latest, 0, shown), rejectsShown)
	}
}

func (r reject) identity(seq int64) string { return fmt.Sprint(seq, r) }

// repeats recognises the messages that a stage sends again after a restart.
type repeats struct {
	stream string
	seq    int64
	ids    recent.Set[string]
}

// has reports whether a message was seen before, and remembers it.
func (r *repeats) has(envelope schemas.Envelope, id string) bool {
	if envelope.Seq < r.seq || r.ids.Has(id) {
		return true
	}
	r.stream, r.seq = envelope.Stream, envelope.Seq
	r.ids.Add(id, recentIDs)
	return false
}

// run is the little that the page needs of a job document.
type run struct {
	JobID     string   `json:"jobID"`
	Name      string   `json:"name"`
	User      string   `json:"user"`
	Outcome   string   `json:"outcome"`
	Start     int64    `json:"start"`
	End       int64    `json:"end"`
	CoreHours float64  `json:"coreHours"`
	Cost      *float64 `json:"cost"`
	Unpriced  string   `json:"unpriced"`

	envelope schemas.Envelope
	id       string
	values   []string // one for each dimension
}

// parseRun decodes only the fields that it needs, since a start reads the whole topic.
func parseRun(document []byte, dimensions []string) (r run, ok bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil {
		return run{}, false
	}
	text := func(name string) (value string) {
		if json.Unmarshal(fields[name], &value) != nil {
			value = string(fields[name]) // a number, a list or nothing
		}
		return clip(value)
	}
	r = run{
		JobID: text("job_id"), Name: text("jobname"), User: text("user"),
		Outcome: text("outcome"), Unpriced: text("unpriced_reason"), id: text("run_id"),
	}
	for name, field := range map[string]any{
		"cluster": &r.envelope.Cluster, "scheduler": &r.envelope.Scheduler, "stream": &r.envelope.Stream, "seq": &r.envelope.Seq,
		"start": &r.Start, "end": &r.End, "core_hours": &r.CoreHours, "cost": &r.Cost,
	} {
		if value, present := fields[name]; present && json.Unmarshal(value, field) != nil {
			return run{}, false
		}
	}
	for _, name := range dimensions {
		r.values = append(r.values, text(name))
	}
	return r, r.id != "" && r.envelope.Cluster != ""
}
