package producers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const positionKeyPrefix = "file/"

// logPosition is how much of one log Kafka has acknowledged. It is a message of the positions topic.
type logPosition struct {
	// Stream is the raw topic that has the lines. To a new topic everything must be sent again.
	Stream string `json:"stream"`
	// Position is after the last whole line.
	job.Position
	// TailEnd is where an unterminated tail that was sent ended.
	TailEnd int64 `json:"tail_end,omitempty"`
	// Covered is how much of the log was sent as more of an earlier one, from a concatenation of the two.
	Covered int64 `json:"covered,omitempty"`
	// Archives are the fingerprints of compressed copies that hold nothing more.
	Archives []string `json:"archives,omitempty"`
	// Last is the line before Position.
	Last seal `json:"last,omitzero"`
	// FirstSeq is where the raw topic has the log's first line. For a position of version 1 that may be anywhere.
	FirstSeq int64 `json:"first_seq,omitempty"`
}

// next is the offset of the first line that Kafka lacks.
func (p logPosition) next() int64 { return max(p.Offset, p.Covered) }

func (p logPosition) hasLines() bool { return max(p.Offset, p.TailEnd) > p.Covered }

func (p logPosition) isAheadOf(earlier logPosition) bool {
	hasMoreLines := p.Offset > earlier.Offset || p.Covered > earlier.Covered || p.TailEnd > earlier.TailEnd
	return hasMoreLines || len(p.Archives) > len(earlier.Archives) || p.FirstSeq > earlier.FirstSeq
}

// positions has the position of each of a source's logs. It is safe for concurrent use.
//
// A position moves only after Kafka has acknowledged the lines before it, and only forwards. So a
// kill cannot lose a line, and the hosts of a failover pair may both save positions without a
// lock: the worst outcome is a repeated line, which the processor drops.
type positions struct {
	bus    *kafka.Bus
	source job.Source

	mu   sync.Mutex
	logs map[job.FileID]logPosition
	// archives maps a fingerprint to the log whose Archives have it.
	archives map[string]job.FileID
	newest   job.FileID
	unsaved  map[job.FileID]bool
}

// loadPositions reads the compacted topic, which holds about one message for each log.
func loadPositions(ctx context.Context, bus *kafka.Bus, source job.Source) (*positions, error) {
	p := &positions{
		bus:      bus,
		source:   source,
		logs:     map[job.FileID]logPosition{},
		archives: map[string]job.FileID{},
		unsaved:  map[job.FileID]bool{},
	}
	partition := bus.Partition(source.Cluster)
	start, end, err := bus.Span(ctx, kafka.Positions, partition)
	if err != nil {
		return nil, err
	}
	if err := bus.Scan(ctx, kafka.Positions, partition, start, end, p.restore); err != nil {
		return nil, err
	}
	clear(p.unsaved)
	return p, nil
}

// restore takes a message of the topic, which other sources and other kinds of message share.
func (p *positions) restore(record *kgo.Record) error {
	key := string(record.Key)
	if !strings.HasPrefix(key, p.key("")) || record.Value == nil {
		return nil
	}
	stored, err := wire.Decode[logPosition](record.Value)
	if err != nil {
		return fmt.Errorf("reading the position at offset %d of %s: %w", record.Offset, record.Topic, err)
	}
	if stored.Stream == p.bus.Stream && key == p.key(stored.File) {
		p.advance(stored)
	}
	return nil
}

func (p *positions) key(id job.FileID) string {
	return positionKeyPrefix + p.source.String() + "/" + string(id)
}

// advance merges news of a log with what is known.
func (p *positions) advance(news logPosition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	merged, known := p.logs[news.File]
	if !known || news.Offset > merged.Offset {
		merged.Position = news.Position
		merged.Last = news.Last
	}
	merged.FirstSeq = max(merged.FirstSeq, news.FirstSeq)
	merged.Stream = p.bus.Stream
	merged.TailEnd = max(merged.TailEnd, news.TailEnd)
	merged.Covered = max(merged.Covered, news.Covered)
	for _, archive := range news.Archives {
		if p.archives[archive] == "" {
			p.archives[archive] = news.File
			merged.Archives = append(merged.Archives, archive)
		}
	}
	p.logs[news.File] = merged
	p.unsaved[news.File] = true
	p.newest = max(p.newest, news.File)
}

// stepBack makes an earlier log the newest, since the later ones have turned out not to be the server's.
func (p *positions) stepBack(id job.FileID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.newest = id
}

// editions are those of a log that have been sent, oldest first.
func (p *positions) editions(id job.FileID) (editions []logPosition) {
	for number := 0; p.knows(id.Edition(number)); number++ {
		editions = append(editions, p.of(id.Edition(number)))
	}
	return editions
}

func (p *positions) latestEdition(id job.FileID) job.FileID {
	return id.Edition(max(len(p.editions(id))-1, 0))
}

// begunBefore returns the logs of which a line may lie before an offset of the raw topic, oldest first.
func (p *positions) begunBefore(seq int64) (begun []logPosition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, position := range p.logs {
		if position.hasLines() && position.FirstSeq < seq {
			begun = append(begun, position)
		}
	}
	slices.SortFunc(begun, func(a, b logPosition) int { return cmp.Compare(a.File, b.File) })
	return begun
}

func (p *positions) of(id job.FileID) logPosition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logs[id]
}

// reached is the position after the last line that was sent under a log's own id.
func (p *positions) reached(id job.FileID) job.Position { return p.of(id).Position }

func (p *positions) knows(id job.FileID) bool { return p.of(id).File != "" }

// logOfArchive returns the log to which an archive has nothing to add, or "".
func (p *positions) logOfArchive(fingerprint string) job.FileID {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.archives[fingerprint]
}

// end is the position after the last line sent of the newest log.
func (p *positions) end() job.Position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logs[p.newest].Position
}

// isBeforeLive recognises, by its name alone, a file of a day before the newest log's.
// Leaving those to the backfill keeps a folder of years as cheap to follow as one of days.
func (p *positions) isBeforeLive(name string) bool {
	day := logfile.Day(name)
	end := p.end()
	return day != "" && day < logfile.Day(string(end.File)) && day < logfile.Day(end.Name)
}

// save writes what has changed, oldest log first, so that a save that is cut short never skips one.
func (p *positions) save(ctx context.Context, client *kgo.Client) error {
	changed := p.changed()
	records := make([]*kgo.Record, len(changed))
	for i, position := range changed {
		value, err := wire.Encode(position)
		if err != nil {
			return err
		}
		records[i] = p.bus.Record(kafka.Positions, p.source, p.key(position.File), value)
	}
	if err := kafka.Send(ctx, client, records...); err != nil {
		return err
	}
	p.markSaved(changed)
	return nil
}

func (p *positions) changed() (changed []logPosition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(p.unsaved)) {
		changed = append(changed, p.logs[id])
	}
	return changed
}

// markSaved leaves a log for the next save if it has advanced during this one.
func (p *positions) markSaved(saved []logPosition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, position := range saved {
		if !p.logs[position.File].isAheadOf(position) {
			delete(p.unsaved, position.File)
		}
	}
}
