package balances

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const (
	// A sum is its key and four numbers. As JSON, ten thousand would cost more to write than to work out.
	sumBytes = 5 * 8
	// sumsAPiece keeps a message far below Kafka's default limit.
	sumsAPiece = 5000
)

// piece is a message of the spending topic: some of a part's sums.
type piece struct {
	Stream    string    `json:"stream"`
	Time      time.Time `json:"time"`
	Index     int       `json:"index"`
	IsLast    bool      `json:"last"`
	Book      uint64    `json:"book"`
	IsSpoiled bool      `json:"spoiled,omitempty"`
	Doubts    []string  `json:"doubts,omitempty"`
	Sums      []byte    `json:"sums,omitempty"`
}

func (p *Part) pieces(stream string) (pieces []piece) {
	packed := make([]byte, 0, sumBytes*len(p.Sums))
	for key, sum := range p.Sums {
		if *sum == (budget.Sum{}) {
			continue
		}
		packed = binary.LittleEndian.AppendUint64(packed, uint64(key))
		for _, number := range [...]float64{sum.Spent, sum.Accruing, sum.Recent, float64(sum.Unpriced)} {
			packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(number))
		}
	}
	for {
		size := min(len(packed), sumsAPiece*sumBytes)
		next := piece{Stream: stream, Time: p.Time, Index: len(pieces), Book: p.Book, Doubts: p.Doubts}
		next.IsSpoiled = p.IsSpoiled
		next.Sums = packed[:size]
		packed = packed[size:]
		next.IsLast = len(packed) == 0
		pieces = append(pieces, next)
		if next.IsLast {
			return pieces
		}
	}
}

// arrival is a part of which some pieces have come.
type arrival struct {
	part   *Part
	pieces int
}

// add returns the part once it is whole. A piece that does not follow the one before is passed over.
func (a *arrival) add(partition int32, next *piece) (whole *Part) {
	if next.Index == 0 {
		part := &Part{Partition: partition, Time: next.Time, Book: next.Book, Doubts: next.Doubts}
		part.IsSpoiled = next.IsSpoiled
		part.Sums = map[budget.Key]*budget.Sum{}
		*a = arrival{part: part}
	}
	if a.part == nil || next.Index != a.pieces || !next.Time.Equal(a.part.Time) || len(next.Sums)%sumBytes != 0 {
		return nil
	}
	a.pieces++
	for packed := range slices.Chunk(next.Sums, sumBytes) {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(packed[8*i:]) }
		number := func(i int) float64 { return math.Float64frombits(word(i)) }
		sum := &budget.Sum{Spent: number(1), Accruing: number(2), Recent: number(3), Unpriced: int64(number(4))}
		a.part.Sums[budget.Key(word(0))] = sum
	}
	if !next.IsLast {
		return nil
	}
	return a.part
}

// sendParts calls worked after each success.
func (k *Keeper) sendParts(ctx context.Context, worked func()) error {
	bus := k.options.Bus
	client, err := bus.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-k.reported:
		}
		var records []*kgo.Record
		for _, part := range k.takeUnsent() {
			for _, next := range part.pieces(bus.Stream) {
				value, _ := wire.Encode(next) // strings, bytes and a time
				record := &kgo.Record{Topic: bus.Name(kafka.Spending), Partition: part.Partition, Value: value}
				record.Key = strconv.AppendInt(nil, int64(next.Index), 10)
				records = append(records, record)
			}
		}
		if err := kafka.Send(ctx, client, records...); err != nil {
			return err
		}
		worked()
	}
}

func (k *Keeper) takeUnsent() (unsent []*Part) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for partition := range k.unsent {
		unsent = append(unsent, k.parts[partition])
	}
	clear(k.unsent)
	return unsent
}

// receiveParts begins a little in the past, so that a restart lets nobody off for the time that it takes.
func (k *Keeper) receiveParts(ctx context.Context, worked func()) error {
	bus := k.options.Bus
	arrivals := make([]arrival, bus.Partitions)
	return bus.Tail(ctx, kafka.Spending, partLife, func(records []*kgo.Record) error {
		for _, record := range records {
			if err := k.receive(record, arrivals); err != nil {
				return err
			}
		}
		worked()
		return nil
	})
}

func (k *Keeper) receive(record *kgo.Record, arrivals []arrival) error {
	if int(record.Partition) >= len(arrivals) || k.owns(record.Partition) {
		return nil
	}
	next, err := wire.Decode[piece](record.Value)
	if errors.As(err, &wire.NewerFormatError{}) {
		return err
	}
	if err != nil || next.Stream != k.options.Bus.Stream {
		return nil // if it was ours, its partition's doubt will tell
	}
	if whole := arrivals[record.Partition].add(record.Partition, &next); whole != nil {
		k.hear(whole)
	}
	return nil
}

func (k *Keeper) owns(partition int32) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.own[partition]
}

func (k *Keeper) hear(part *Part) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.own[part.Partition] {
		k.parts[part.Partition] = part
		wake(k.changed)
	}
}
