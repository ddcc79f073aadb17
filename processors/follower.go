package processors

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
	"github.com/qstream-hpc/qstream/processors/internal/spend"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	// BlockLines is how many offsets of the raw topic make a block. One fetch brings several times as many.
	BlockLines = 256
	// A record that ends in a block may have begun this many lines before it.
	longestRecord = 64
)

// RunVersion is a priced run, which one of a higher rank may yet replace. It is valid only during a call.
type RunVersion = spend.Run

// Keeper is whoever a follower tells of history. No argument outlasts its call.
type Keeper interface {
	// Closed takes each version of each run that has ended.
	Closed(*RunVersion)
	// Going takes the run that a job has open, as it was at its latest record, or nil once it has none.
	Going(source job.Source, jobID string, run *RunVersion)
	// Mentioned says that a block has a line about a job.
	Mentioned(jobID string, block int64)
	Rejected(schemas.Reject)
}

// Follower reads a partition of the raw topic as a Query does, and then follows it. It joins no group.
type Follower struct {
	// Lock is held while the keeper is told anything after Load. Whoever reads the keeper, or Short, takes it too.
	Lock  sync.RWMutex
	Short shortfall.Shortfall

	*reader
	keeper Keeper
	// changed has the jobs of the batch that is being read. It is nil during Load.
	changed map[sourceJob]bool
	// latest has the time of each source's last record.
	latest map[job.Source]int64
}

type sourceJob struct {
	job.Source
	id string
}

// NewFollower stands before the first line.
func NewFollower(bus *kafka.Bus, partition int32, prices *tariff.Tariff, keeper Keeper) *Follower {
	f := &Follower{reader: newReader(wholePartition(bus, partition), prices), keeper: keeper}
	f.latest = map[job.Source]int64{}
	f.Short.InTopic = true
	f.core.Out = noting(&f.Short, wire.Receiver{Reject: f.reject})
	f.core.OnRun = f.close
	f.core.OnEvent = f.note
	return f
}

func (f *Follower) close(run *RunVersion) {
	f.keeper.Closed(run)
	f.noteChange(run.Source, run.JobID)
}

func (f *Follower) note(source job.Source, e *job.Event, seq int64) {
	if e.Kind == job.EventAltered { // the sink's alters are most of the log, and tell nothing of a run
		return
	}
	f.latest[source] = cmp.Or(e.Time, f.latest[source]) // an adopted run has no record
	f.keeper.Mentioned(e.JobID, seq/BlockLines)
	f.noteChange(source, e.JobID)
}

func (f *Follower) noteChange(source job.Source, jobID string) {
	if f.changed != nil {
		f.changed[sourceJob{source, strings.Clone(jobID)}] = true
	}
}

func (f *Follower) reject(reject schemas.Reject) {
	f.keeper.Rejected(reject)
	f.keeper.Mentioned(accounting.JobIDIn(reject.Line), reject.Seq/BlockLines)
}

// Load reads all that the partition holds now.
func (f *Follower) Load(ctx context.Context) error {
	all, err := f.lines.span(ctx)
	if err != nil {
		return err
	}
	if err := f.begin(ctx, all.to); err != nil {
		return err
	}
	f.Short.Deleted = f.deleted
	f.Short.Unreadable = f.unreadable
	for _, log := range f.core.Logs() {
		for jobID := range log.Going() {
			f.keeper.Going(log.Source, jobID, f.core.RunSoFar(log, jobID))
		}
	}
	f.changed = map[sourceJob]bool{}
	return nil
}

// Follow goes on from Load. After each batch, and several times a second without one, it asks whether to stop.
// WasOutOfOrder then says that the batch has made the keeper's figures doubtful, so that a new follower is needed.
func (f *Follower) Follow(ctx context.Context, stops func(wasOutOfOrder bool) bool) error {
	const patience = 250 * time.Millisecond
	client, err := f.lines.bus.Reader(kafka.Raw, f.lines.partition, kgo.NewOffset().At(f.next))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		records, err := f.lines.bus.PollFor(ctx, patience, client, batchRecords)
		if err != nil {
			return err
		}
		wasOutOfOrder, err := f.apply(records)
		if err != nil || stops(wasOutOfOrder) {
			return err
		}
	}
}

func (f *Follower) apply(records []*kgo.Record) (wasOutOfOrder bool, err error) {
	f.Lock.Lock()
	defer f.Lock.Unlock()
	add := func(line *wire.Line) error {
		if line.Kind != wire.KindAdopted && line.Kind != wire.KindAmendment && !f.isForgotten(line) {
			f.core.Add(line)
		}
		wasOutOfOrder = wasOutOfOrder || isOutOfOrder(f.core, line)
		return nil
	}
	for _, record := range records {
		if err := f.lines.ifWanted(record, add, f.core.Reject); err != nil {
			return false, err
		}
	}
	for changed := range f.changed {
		f.keeper.Going(changed.Source, changed.id, f.core.RunSoFar(f.core.Log(changed.Source), changed.id))
	}
	clear(f.changed)
	return wasOutOfOrder, nil
}

// LastSeq is that of the last line that has been read of a source, or 0. The caller holds Lock.
func (f *Follower) LastSeq(source job.Source) int64 {
	for _, log := range f.core.Logs() {
		if log.Source == source {
			return log.Seq
		}
	}
	return 0
}

// isForgotten only reads, since look-ups call it too. The survey does not change after Load.
func (f *Follower) isForgotten(line *wire.Line) bool {
	surveyed := f.lines.survey.sources[line.Source]
	return surveyed != nil && (surveyed.forgotten[idOf(line)] || surveyed.isCut(line))
}

// ReadJob answers a query for one job from the blocks that mention it, in the order in which they did.
// It is safe for concurrent use.
func (f *Follower) ReadJob(ctx context.Context, q *Query, blocks []int64) error {
	all, err := f.lines.span(ctx)
	if err != nil {
		return err
	}
	pool := q.startPool(f.lines.bus.Stream)
	defer q.finish(pool)
	for _, wanted := range stretchesOf(blocks) {
		state := core.New(core.Options{Stream: f.lines.bus.Stream})
		q.divert(state, pool, func(record *core.Record) bool { return record.Seq >= wanted.from })
		within := stretch{max(wanted.from-longestRecord, all.from), min(wanted.to, all.to)}
		err := f.lines.scan(ctx, within, func(line *wire.Line) error {
			switch {
			case line.Kind == wire.KindAmendment, f.isForgotten(line):
			case line.Kind != wire.KindAdopted:
				state.Add(line)
			default:
				if run, estimates, err := edh.Read(line.Source, line.Text); err == nil && q.wantsJob(run.JobID) {
					pool.Adopt(line, run, estimates)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		state.Finish()
	}

	// A run of which the log has since been silent for too long is given up, as it is in a report.
	f.Lock.RLock()
	defer f.Lock.RUnlock()
	for source, latest := range f.latest {
		pool.Heard(&core.Record{Source: source, Zone: f.core.ZoneOf(source), Time: latest})
	}
	return nil
}

// stretchesOf leaves repeats out, and joins blocks that are near enough to come in one fetch.
func stretchesOf(blocks []int64) (stretches []stretch) {
	const near = 4 * BlockLines
	for _, block := range blocks {
		next := stretch{block * BlockLines, (block + 1) * BlockLines}
		last := len(stretches) - 1
		switch {
		case slices.ContainsFunc(stretches, func(s stretch) bool { return s.from <= next.from && next.to <= s.to }):
		case last >= 0 && stretches[last].to <= next.from && next.from-stretches[last].to <= near:
			stretches[last].to = next.to
		default:
			stretches = append(stretches, next)
		}
	}
	return stretches
}
