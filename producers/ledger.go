package producers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// progress is how much of one log Kafka has acknowledged. It is a message of the positions topic.
type progress struct {
	// Stream is the raw topic that has the lines. To a new topic everything must be sent again.
	Stream string `json:"stream"`
	// Position is after the last whole line.
	job.Position
	// TailEnd is where an unterminated tail that was sent ended.
	TailEnd int64 `json:"tail_end,omitempty"`
	// Archives are the fingerprints of compressed copies that hold nothing more.
	Archives []string `json:"archives,omitempty"`
}

// ledger is the progress of all of a source's logs. Progress only grows, so the
// hosts of a failover pair may both write it: the worst outcome is a repeated line.
type ledger struct {
	env stage.Env

	mu       sync.Mutex
	logs     map[job.FileID]progress
	archives map[string]job.FileID
	newest   job.FileID
	unsaved  map[job.FileID]bool
}

// loadLedger reads the compacted topic, which holds about one message for each log.
func loadLedger(ctx context.Context, env stage.Env) (*ledger, error) {
	l := &ledger{env: env, logs: map[job.FileID]progress{}, archives: map[string]job.FileID{}, unsaved: map[job.FileID]bool{}}
	partition := env.Bus.Partition(env.Config.Cluster)
	start, end, err := env.Bus.Span(ctx, kafka.Positions, partition)
	if err != nil {
		return nil, err
	}
	prefix := l.key("")
	err = env.Bus.Scan(ctx, kafka.Positions, partition, start, end, func(record *kgo.Record) error {
		if !strings.HasPrefix(string(record.Key), prefix) || record.Value == nil {
			return nil
		}
		stored, err := wire.Decode[progress](record.Value)
		if err != nil {
			return fmt.Errorf("reading the position at offset %d of %s: %w", record.Offset, record.Topic, err)
		}
		if stored.Stream == env.Bus.Stream && string(record.Key) == l.key(stored.File) {
			l.add(stored)
		}
		return nil
	})
	clear(l.unsaved)
	return l, err
}

func (l *ledger) key(id job.FileID) string {
	return "file/" + l.env.Source().String() + "/" + string(id)
}

// add merges news of a log with what is known.
func (l *ledger) add(news progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, known := l.logs[news.File]
	if !known || news.Offset > p.Offset {
		p.Position = news.Position
	}
	p.Stream, p.TailEnd = l.env.Bus.Stream, max(p.TailEnd, news.TailEnd)
	for _, archive := range news.Archives {
		if l.archives[archive] == "" {
			l.archives[archive] = news.File
			p.Archives = append(p.Archives, archive)
		}
	}
	l.logs[news.File], l.unsaved[news.File] = p, true
	l.newest = max(l.newest, news.File)
}

func (l *ledger) of(id job.FileID) progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.logs[id]
}

func (l *ledger) knows(id job.FileID) bool { return l.of(id).File != "" }

// recall returns the log to which an archive has nothing to add, or "".
func (l *ledger) recall(archive string) job.FileID {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.archives[archive]
}

// end is the position after the last line sent of the newest log.
func (l *ledger) end() job.Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.logs[l.newest].Position
}

// save writes what has changed, oldest log first, so that a save that is cut short never skips one.
func (l *ledger) save(ctx context.Context, client *kgo.Client) error {
	l.mu.Lock()
	var changed []progress
	for _, id := range slices.Sorted(maps.Keys(l.unsaved)) {
		changed = append(changed, l.logs[id])
	}
	l.mu.Unlock()

	records := make([]*kgo.Record, len(changed))
	for i, p := range changed {
		value, err := wire.Encode(p)
		if err != nil {
			return err
		}
		records[i] = l.env.Bus.Record(kafka.Positions, l.env.Source(), l.key(p.File), value)
	}
	if err := kafka.Send(ctx, client, records...); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, saved := range changed {
		if p := l.logs[saved.File]; p.Offset == saved.Offset && p.TailEnd == saved.TailEnd && len(p.Archives) == len(saved.Archives) {
			delete(l.unsaved, saved.File)
		}
	}
	return nil
}
