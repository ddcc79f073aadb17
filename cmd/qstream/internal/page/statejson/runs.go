package statejson

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/schemas"
)

const runsShown = 12

// run is the little that the route needs of a job document.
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
	revision int
	// mayChange is true unless the run has had its end record. The topic's older messages have no header that says so.
	mayChange bool
	values    []string // one for each dimension
}

// decodeRun reports false for a message that is no job document.
func (f *pastFollower) decodeRun(message []byte) (run, bool) {
	fields, err := document.Decode(message)
	if err != nil {
		return run{}, false
	}
	envelope, err := fields.Envelope()
	if err != nil {
		return run{}, false
	}
	text := func(name string) string { return clip(fields.Text(name)) }
	wellTyped := true
	number := func(name string) float64 {
		value, isNumber := fields.Number(name)
		if !isNumber && fields.Text(name) != "" {
			wellTyped = false
		}
		return value
	}
	r := run{
		JobID:     text("job_id"),
		Name:      text("jobname"),
		User:      text("user"),
		Outcome:   text("outcome"),
		Start:     int64(number("start")),
		End:       int64(number("end")),
		CoreHours: number("core_hours"),
		Unpriced:  text("unpriced_reason"),
		envelope:  envelope,
		id:        text("run_id"),
		revision:  fields.Revision(),
	}
	r.mayChange = r.Outcome == string(job.Requeued) || fields.Text("Exit_status") == ""
	if fields.Text("cost") != "" {
		r.Cost = new(number("cost"))
	}
	if currency := fields.Currency(); r.Cost != nil && currency != f.currency {
		r.Cost = nil
		r.Unpriced = clip("it was priced in " + currency + ", and this page's costs.currency is " + f.currency)
	}
	for _, name := range f.dimensions {
		value := fields.Text(name)
		if slices.Contains(f.labels, name) {
			value = fields.Label(name)
		}
		r.values = append(r.values, clip(value))
	}
	return r, wellTyped && r.id != "" && envelope.Cluster != ""
}

// finishedRuns is what is kept of one source's job documents.
type finishedRuns struct {
	stream   string
	seen     repeatFilter
	latest   []run // newest first
	spending spending
	// inDoubt has the runs that a correction may take back, by id. It is pruned when it reaches pruneAt.
	inDoubt map[string]run
	pruneAt int
}

func (f *finishedRuns) add(r run, now time.Time) {
	// A new stream means that the logs were sent again, so the old one's runs would count twice.
	if f.stream != r.envelope.Stream {
		*f = finishedRuns{stream: r.envelope.Stream}
	}
	earlier, wasInDoubt := f.inDoubt[r.id]
	isOutdated := wasInDoubt && r.revision <= earlier.revision
	if isOutdated || !f.seen.admit(r.envelope.Seq, r.id+" "+strconv.Itoa(r.revision)) {
		return
	}
	if wasInDoubt {
		f.takeBack(earlier, now)
	}
	if r.mayChange {
		f.doubt(r, now)
	}
	f.spending.add(r, sumOf(r), now)
	// An old file can arrive late, so the newest message need not be the latest run.
	place := slices.IndexFunc(f.latest, func(other run) bool { return other.End <= r.End })
	if place < 0 {
		place = len(f.latest)
	}
	f.latest = first(slices.Insert(f.latest, place, r), runsShown)
}

func (f *finishedRuns) takeBack(r run, now time.Time) {
	delete(f.inDoubt, r.id)
	f.spending.add(r, sumOf(r).negated(), now)
	f.latest = slices.DeleteFunc(f.latest, func(other run) bool { return other.id == r.id })
}

// doubt keeps a run for as long as some period shows it.
func (f *finishedRuns) doubt(r run, now time.Time) {
	if f.inDoubt == nil {
		f.inDoubt = map[string]run{}
	}
	if len(f.inDoubt) >= f.pruneAt {
		oldest := periods[len(periods)-1].start(now)
		maps.DeleteFunc(f.inDoubt, func(_ string, kept run) bool { return kept.End < oldest })
		f.pruneAt = max(2*len(f.inDoubt), idsKept)
	}
	f.inDoubt[r.id] = r
}
