// Package checkpoint keeps a partition's state in Kafka, in parts and then a
// manifest, so that a restart costs time by live jobs and not by history.
// A checkpoint is a cache: without a usable one, the raw topic is read again.
//
// There are no transactions, so a writer may die between any two records. Two things keep the last
// whole checkpoint usable then. Each part holds the offset of that checkpoint's manifest, so it is
// found from the partition's last record, whatever that is. And the keys alternate between two slots:
// with one set of keys, compaction would let the new, torn parts replace the old, whole ones.
//
// A former owner of the partition may still be writing, so that two checkpoints' parts are mixed.
// Each part therefore has its manifest's id. The checksum catches whatever else may go wrong.
package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/kafka"
)

const partBytes = 512 << 10

// ErrUnusable marks a checkpoint that is torn, or from a later version or another stream.
var ErrUnusable = errors.New("the checkpoint is unusable")

var errManifestMissing = fmt.Errorf("%w: its manifest is missing", ErrUnusable)

// Checkpoint is the state after all of the raw topic before Next.
type Checkpoint struct {
	Next  int64
	State []byte
}

type manifest struct {
	Version int    `json:"version"`
	Stream  string `json:"stream"`
	Next    int64  `json:"next"`
	ID      string `json:"id"`
	Slot    int    `json:"slot"`
	// First is the offset of the first part.
	First    int64  `json:"first"`
	Checksum uint32 `json:"checksum"`
}

// A part has these two headers, and a manifest none.
const (
	idHeader = iota
	previousHeader
	partHeaders
)

func isPart(r *kgo.Record) bool { return len(r.Headers) == partHeaders }

// noManifest stands for a manifest's offset until a checkpoint has been finished.
const noManifest = -1

// Store is the checkpoints of one partition.
type Store struct {
	bus       *kafka.Bus
	partition int32
	version   int
	// The last whole checkpoint: its slot, and its manifest's offset.
	slot     int
	previous int64
}

// NewStore writes state of the given version, and reads that of earlier ones too.
func NewStore(b *kafka.Bus, partition int32, version int) *Store {
	return &Store{bus: b, partition: partition, version: version, previous: noManifest}
}

// Save writes a checkpoint. All output from before its Next must be acknowledged first.
func (s *Store) Save(ctx context.Context, client *kgo.Client, c Checkpoint) error {
	m := manifest{
		Version:  s.version,
		Stream:   s.bus.Stream,
		Next:     c.Next,
		ID:       rand.Text(),
		Slot:     1 - s.slot,
		Checksum: crc32.ChecksumIEEE(c.State),
	}
	rest := c.State
	for i := 0; len(rest) > 0; i++ {
		part := s.record(fmt.Sprintf("%d/%d", m.Slot, i), nil)
		part.Headers = []kgo.RecordHeader{
			idHeader:       {Key: "id", Value: []byte(m.ID)},
			previousHeader: {Key: "previous", Value: strconv.AppendInt(nil, s.previous, 10)},
		}
		size := min(len(rest), partBytes, s.bus.Room(part))
		part.Value = rest[:size]
		rest = rest[size:]
		if err := kafka.Send(ctx, client, part); err != nil {
			return err
		}
		if i == 0 {
			m.First = part.Offset
		}
	}
	value, err := json.Marshal(m)
	if err != nil {
		return err
	}
	last := s.record(fmt.Sprintf("%d/manifest", m.Slot), value)
	if err := kafka.Send(ctx, client, last); err != nil {
		return err
	}
	s.slot = m.Slot
	s.previous = last.Offset
	return nil
}

func (s *Store) record(key string, value []byte) *kgo.Record {
	return &kgo.Record{Topic: s.bus.Name(kafka.Checkpoints), Partition: s.partition, Key: []byte(key), Value: value}
}

// Load returns the latest whole checkpoint, or the zero one if none was ever finished.
func (s *Store) Load(ctx context.Context) (Checkpoint, error) {
	m, offset, err := s.latestManifest(ctx)
	switch {
	case err != nil:
		return Checkpoint{}, err
	case offset == noManifest:
		return Checkpoint{}, nil
	case m.Version > s.version:
		return Checkpoint{}, fmt.Errorf("%w: it has version %d, and this release reads up to %d",
			ErrUnusable, m.Version, s.version)
	case m.Stream != s.bus.Stream:
		return Checkpoint{}, fmt.Errorf("%w: it is of an earlier raw topic", ErrUnusable)
	}
	c := Checkpoint{Next: m.Next}
	err = s.bus.Scan(ctx, kafka.Checkpoints, s.partition, m.First, offset, func(r *kgo.Record) error {
		if isPart(r) && string(r.Headers[idHeader].Value) == m.ID {
			c.State = append(c.State, r.Value...)
		}
		return nil
	})
	if err != nil {
		return Checkpoint{}, err
	}
	if crc32.ChecksumIEEE(c.State) != m.Checksum {
		return Checkpoint{}, fmt.Errorf("%w: parts of it are missing", ErrUnusable)
	}
	s.slot = m.Slot
	s.previous = offset
	return c, nil
}

// latestManifest needs only the partition's last record: a manifest, or a part that points to the one before.
func (s *Store) latestManifest(ctx context.Context) (m manifest, offset int64, err error) {
	start, end, err := s.bus.Span(ctx, kafka.Checkpoints, s.partition)
	if err != nil {
		return m, noManifest, err
	}
	offset = end - 1
	for offset >= start {
		record, err := s.recordAt(ctx, offset)
		if err != nil {
			return m, noManifest, err
		}
		if !isPart(record) {
			if err := json.Unmarshal(record.Value, &m); err != nil {
				return m, noManifest, errManifestMissing
			}
			return m, offset, nil
		}
		previous, err := strconv.ParseInt(string(record.Headers[previousHeader].Value), 10, 64)
		if err != nil {
			return m, noManifest, errManifestMissing
		}
		offset = min(previous, offset-1) // always backwards, even if the part's writer knew an earlier topic
	}
	return m, noManifest, nil
}

// recordAt returns an empty record for an offset that compaction has removed.
func (s *Store) recordAt(ctx context.Context, offset int64) (*kgo.Record, error) {
	found := &kgo.Record{}
	err := s.bus.Scan(ctx, kafka.Checkpoints, s.partition, offset, offset+1, func(r *kgo.Record) error {
		found = r
		return nil
	})
	return found, err
}
