// Package shard closes runs on every core, for whoever sums history and needs no documents, usage or order.
// All records of a job go to one shard, which has a tracker of its own.
package shard

import (
	"hash/maphash"
	"runtime"
	"sync"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
)

const (
	// A batch is small enough to be still in the processor's cache when its shard reads it.
	batchBytes = 64 << 10
	// batchRecords bounds the batch of a shard that gets nothing but sweeps.
	batchRecords = 1000
	// Each shard has so many, to even out the moments when it or the reader is slow.
	batchesEach = 16
)

// sweepKind marks a sweep among the records. No record of that kind is added.
const sweepKind = job.EventOther

var seed = maphash.MakeSeed()

// Options say which runs are wanted.
type Options struct {
	Exclusive job.Exclusive
	// Period spares the work on runs that lie wholly outside it. Visit may still get some of those.
	Period job.Span
	// Visit gets each run once, as it stands in the end, and from several goroutines at a time.
	// The run's strings are valid only during the call.
	Visit func(*Run)
}

// Run is one from the log, or with Adopted one from EDH's index.
type Run struct {
	*job.Run
	// Seq is that of the line that closed it.
	Seq int64
	// IsOverdue marks a run that is still going, long after its walltime has run out.
	IsOverdue bool
	Adopted   bool
	Estimates job.Amounts
}

// Pool is fed from one goroutine, and must be finished.
type Pool struct {
	shards []*shard
	// filling has the batch that each shard gets next.
	filling []*batch
	// latest has the time of each source's last record, and swept that of its last sweep for jobs to give up.
	latest, swept map[job.Source]int64
	working       sync.WaitGroup
}

// batch has copies of records, whose texts follow each other in one buffer.
type batch struct {
	texts   []byte
	records []core.Record
	adopted []*Run
}

// Start returns a pool whose shards are waiting.
func Start(options Options) *Pool {
	p := &Pool{latest: map[job.Source]int64{}, swept: map[job.Source]int64{}}
	for range runtime.GOMAXPROCS(0) {
		s := newShard(options)
		p.shards = append(p.shards, s)
		p.filling = append(p.filling, <-s.empty)
		p.working.Go(s.work)
	}
	return p
}

func (p *Pool) shardOf(jobID string) int {
	return int(maphash.String(seed, job.ShortID(jobID)) % uint64(len(p.shards)))
}

// Add takes the next record, which need not outlast the call.
func (p *Pool) Add(record *core.Record) {
	i := p.shardOf(record.JobID)
	if b := p.filling[i]; len(b.texts)+len(record.JobID)+len(record.Text) > batchBytes {
		p.send(i)
	}
	b := p.filling[i]
	b.records = append(b.records, record.CopyTo(&b.texts))
}

// Heard notes how far a source's log goes. It follows each record, whether or not that was added.
// All shards sweep at the same records as one tracker would, or the result would depend on which job went where.
func (p *Pool) Heard(record *core.Record) {
	p.latest[record.Source] = record.Time
	if !runs.IsSweepDue(p.swept[record.Source], record.Time) {
		return
	}
	p.swept[record.Source] = record.Time
	sweep := core.Record{Source: record.Source, Zone: record.Zone, Seq: record.Seq, Time: record.Time, Kind: sweepKind}
	for i, b := range p.filling {
		b.records = append(b.records, sweep)
		if len(b.records) >= batchRecords {
			p.send(i)
		}
	}
}

// Adopt takes a run from EDH's index. It counts unless the log has the same run.
func (p *Pool) Adopt(line *wire.Line, run *job.Run, estimates job.Amounts) {
	const runsABatch = 100
	i := p.shardOf(run.JobID)
	if len(p.filling[i].adopted) == runsABatch {
		p.send(i)
	}
	b := p.filling[i]
	b.adopted = append(b.adopted, &Run{Run: run, Seq: line.Seq, Adopted: true, Estimates: estimates})
}

func (p *Pool) send(i int) {
	p.shards[i].full <- p.filling[i]
	p.filling[i] = <-p.shards[i].empty
}

// Finish visits what is left. Unless countUntil is nil, that includes the runs which are still going:
// it says up to when they count, given the time of their source's last record.
func (p *Pool) Finish(countUntil func(latest int64) int64) {
	for i, s := range p.shards {
		p.send(i)
		close(s.full)
	}
	p.working.Wait()
	for _, s := range p.shards {
		p.working.Go(func() { s.finish(p.latest, countUntil) })
	}
	p.working.Wait()
}
