package page

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/schemas"
)

// longestText bounds what the page keeps of a name, whose length is up to users.
const longestText = 200

// history holds a ledger for each source that has finished runs or rejects.
type history struct {
	// dimensions are the fields by which spend is divided.
	dimensions []string

	mu      sync.Mutex
	ledgers map[job.Source]*ledger
	// backlog is how many messages the topics held at the start, and read how many of those have been seen.
	backlog, read int64
}

func newHistory(attributes []string) *history {
	h := &history{dimensions: []string{"user", "project"}, ledgers: map[job.Source]*ledger{}}
	for _, name := range attributes {
		if !slices.Contains(h.dimensions, name) {
			h.dimensions = append(h.dimensions, name)
		}
	}
	return h
}

// follow reads the jobs and rejects topics from their start.
func (h *history) follow(ctx context.Context, b *kafka.Bus) error {
	type place struct {
		topic     string
		partition int32
	}
	// Progress goes by offsets, since compaction can leave fewer messages than offsets.
	type unread struct{ next, end int64 }
	spans := map[place]unread{}
	var backlog int64
	for _, topic := range []kafka.Topic{kafka.Jobs, kafka.Rejects} {
		for partition := range b.Partitions {
			start, end, err := b.Span(ctx, topic, partition)
			if err != nil {
				return err
			}
			spans[place{b.Name(topic), partition}] = unread{start, end}
			backlog += end - start
		}
	}
	h.mu.Lock()
	h.backlog = backlog
	h.mu.Unlock()

	client, err := b.Client(kgo.ConsumeTopics(b.Name(kafka.Jobs), b.Name(kafka.Rejects)), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		records, err := b.Poll(ctx, client, 500)
		if err != nil {
			return err
		}
		var read int64
		for _, record := range records {
			if record.Topic == b.Name(kafka.Jobs) {
				h.addJob(record.Value, time.Now())
			} else {
				h.addReject(record.Value)
			}
			at := place{record.Topic, record.Partition}
			next := min(record.Offset+1, spans[at].end)
			read += next - spans[at].next
			spans[at] = unread{next, spans[at].end}
		}
		h.mu.Lock()
		h.read += read
		h.mu.Unlock()
	}
}

// addJob passes over a message that is no job document. The OpenSearch sink is the one to report those.
func (h *history) addJob(document []byte, now time.Time) {
	r, ok := parseRun(document, h.dimensions)
	if !ok {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ledgerOf(r.envelope).addRun(r, now)
}

func (h *history) addReject(message []byte) {
	var reject schemas.Reject
	if json.Unmarshal(message, &reject) != nil || reject.Cluster == "" {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ledgerOf(reject.Envelope).addReject(reject)
}

func (h *history) ledgerOf(envelope schemas.Envelope) *ledger {
	source := job.Source{Cluster: envelope.Cluster, Scheduler: envelope.Scheduler}
	if h.ledgers[source] == nil {
		h.ledgers[source] = &ledger{}
	}
	return h.ledgers[source]
}

func (h *history) sources() []job.Source {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.ledgers))
}

// past is what the page shows of finished runs.
type past struct {
	// Loaded is the share of the topics' history that has been read.
	Loaded      float64  `json:"loaded"`
	Spend       spend    `json:"spend"`
	Latest      []run    `json:"latest"`
	RejectCount int64    `json:"rejectCount"`
	Rejects     []reject `json:"rejects"`
}

func (h *history) describe(source job.Source, period, by string, now time.Time) past {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.ledgers[source]
	if l == nil {
		l = &ledger{}
	}
	p := past{
		Loaded: 1, Latest: slices.Clone(l.runs.latest),
		Spend:       l.runs.spending.describe(period, h.dimensions, by, now),
		RejectCount: l.rejects.count, Rejects: slices.Clone(l.rejects.latest),
	}
	if h.read < h.backlog {
		p.Loaded = float64(h.read) / float64(h.backlog)
	}
	return p
}

func clip(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}
