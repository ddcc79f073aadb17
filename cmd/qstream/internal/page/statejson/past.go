package statejson

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/schemas"
)

const pollRecords = 500

// pastFollower reads the jobs and rejects topics from their start, and keeps what the route shows of them.
type pastFollower struct {
	// dimensions are the fields by which spend is divided, and labels those of them that are labels.
	dimensions, labels []string
	currency           string

	mu       sync.Mutex
	bySource map[job.Source]*sourcePast
	loading  loading
	// hasBegun says that loading knows how much there is.
	hasBegun bool
}

// sourcePast is what is kept of one source. Its size has a bound, however many runs and users there have been.
type sourcePast struct {
	runs    finishedRuns
	rejects rejectedLines
}

func newPastFollower(options Options) *pastFollower {
	f := &pastFollower{
		dimensions: []string{"user", "project"},
		labels:     options.Labels,
		currency:   cmp.Or(options.Currency, job.USD),
		bySource:   map[job.Source]*sourcePast{},
	}
	for _, name := range slices.Concat(options.Labels, options.Attributes) {
		if !slices.Contains(f.dimensions, name) {
			f.dimensions = append(f.dimensions, name)
		}
	}
	return f
}

// run reads until ctx ends.
func (f *pastFollower) run(ctx context.Context, bus *kafka.Bus) error {
	toLoad, err := newLoading(ctx, bus, kafka.Jobs, kafka.Rejects)
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.loading = toLoad
	f.hasBegun = true
	f.mu.Unlock()

	jobsTopic := bus.Name(kafka.Jobs)
	client, err := bus.Client(
		kgo.ConsumeTopics(jobsTopic, bus.Name(kafka.Rejects)),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		records, err := bus.Poll(ctx, client, pollRecords)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Topic == jobsTopic {
				f.addJob(record.Value, time.Now())
			} else {
				f.addReject(record.Value)
			}
		}
		f.mu.Lock()
		f.loading.note(records)
		f.mu.Unlock()
	}
	return ctx.Err()
}

// awaitLoading gives the past a moment, so that the first request at a small site gets all of it.
func (f *pastFollower) awaitLoading(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for f.loaded() < 1 {
		if retry.Sleep(ctx, 20*time.Millisecond) != nil {
			return
		}
	}
}

// loaded is the fraction that has been read of what the topics held at the start.
func (f *pastFollower) loaded() float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.hasBegun {
		return 0
	}
	return f.loading.fraction()
}

// addJob passes over a message that is no job document. The OpenSearch sink is the one to report those.
func (f *pastFollower) addJob(message []byte, now time.Time) {
	r, ok := f.decodeRun(message)
	if !ok {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pastOf(r.envelope).runs.add(r, now)
}

// addReject passes over a message that is no reject. Only another program can have written it.
func (f *pastFollower) addReject(message []byte) {
	var rejected schemas.Reject
	if err := json.Unmarshal(message, &rejected); err != nil || rejected.Cluster == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pastOf(rejected.Envelope).rejects.add(rejected)
}

func (f *pastFollower) pastOf(envelope schemas.Envelope) *sourcePast {
	source := job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler}
	if f.bySource[source] == nil {
		f.bySource[source] = &sourcePast{}
	}
	return f.bySource[source]
}

func (f *pastFollower) sources() []job.Source {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.bySource))
}

// past is what the route shows of finished runs and of rejects.
type past struct {
	// Loaded is the fraction that has been read of what the topics held at the start.
	Loaded      float64  `json:"loaded"`
	Currency    string   `json:"currency"`
	Spend       spend    `json:"spend"`
	Latest      []run    `json:"latest"`
	RejectCount int64    `json:"rejectCount"`
	Rejects     []reject `json:"rejects"`
}

func (f *pastFollower) describe(source job.Source, period, by string, now time.Time) past {
	loaded := f.loaded()
	f.mu.Lock()
	defer f.mu.Unlock()
	kept := f.bySource[source]
	if kept == nil {
		kept = &sourcePast{}
	}
	return past{
		Loaded:      loaded,
		Currency:    f.currency,
		Spend:       kept.runs.spending.describe(period, f.dimensions, by, now),
		Latest:      slices.Clone(kept.runs.latest),
		RejectCount: kept.rejects.count,
		Rejects:     slices.Clone(kept.rejects.latest),
	}
}
