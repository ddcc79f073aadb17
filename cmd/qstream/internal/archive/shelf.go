package archive

import (
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unique"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

const rejectsKept = 5

// shelf is what is kept of one partition, by one tariff. The follower's lock guards it.
type shelf struct {
	follower *processors.Follower
	fields   []string
	// mostRuns says how many the shelf may keep now.
	mostRuns func() int
	// isOutdated says that history or the tariff has changed, and that another shelf is being filled.
	isOutdated atomic.Bool

	chunks []*chunk
	// droppedUntil is the latest end among the runs that have been let go.
	droppedUntil int64
	going        map[job.Source]map[string]going
	rejects      map[job.Source]*Rejects

	// inDoubt has the runs that a later version may replace, by id.
	inDoubt map[string]version
	// counted has a hash of each run's id, until history has been loaded. Restored logs and adopted documents
	// can repeat runs that the tracker has long forgotten. Later ones have the shelf filled anew.
	counted map[runHash]struct{}
	// adoptedUntil is the latest end of a run from EDH's index, and mayHaveDoubled says that one has come again since.
	adoptedUntil   int64
	mayHaveDoubled bool
}

// runHash is bytes because a map pads a uint64 to twice its size, which for a million runs is 16 MB more.
type runHash [8]byte

func hashOfRun(id string) (hash runHash) {
	binary.LittleEndian.PutUint64(hash[:], maphash.String(seed, id))
	return hash
}

type version struct {
	chunk       *chunk
	place, rank int
}

// going is a run that has not ended.
type going struct {
	profile, name string
	start         int64
	cpus          float64
	wait          int32
	isSuspended   bool
}

// Rejects are a source's lines that could not be read.
type Rejects struct {
	Count int64
	// Latest are the newest first.
	Latest []schemas.Reject
}

func newShelf(fields []string, mostRuns func() int) *shelf {
	return &shelf{
		fields: fields, mostRuns: mostRuns, chunks: []*chunk{newChunk()}, droppedUntil: job.Always.From,
		going: map[job.Source]map[string]going{}, rejects: map[job.Source]*Rejects{},
		inDoubt: map[string]version{}, counted: map[runHash]struct{}{},
	}
}

// endLoading lets go of what only loading needs.
func (s *shelf) endLoading() {
	s.counted = nil
	maps.DeleteFunc(s.inDoubt, func(_ string, v version) bool { return v.rank == 0 })
}

func (s *shelf) Closed(run *processors.RunVersion) {
	for _, id := range run.Settles {
		delete(s.inDoubt, id)
	}
	hash := hashOfRun(run.ID)
	_, isCounted := s.counted[hash]
	earlier, isInDoubt := s.inDoubt[run.ID]
	switch {
	case isInDoubt && run.Rank > earlier.rank:
		earlier.chunk.runs[earlier.place].isReplaced = true
		delete(s.inDoubt, run.ID)
	case isInDoubt, isCounted:
		return
	}
	if run.Rank == 0 {
		s.adoptedUntil = max(s.adoptedUntil, run.End)
	}
	if s.counted != nil {
		s.counted[hash] = struct{}{}
	} else if s.adoptedUntil > 0 && run.End <= s.adoptedUntil {
		s.mayHaveDoubled = true
	}

	last := s.lastWithRoom()
	place := last.add(run, s.fields)
	if !run.IsFinal {
		s.inDoubt[run.ID] = version{chunk: last, place: place, rank: run.Rank}
	}
}

func (s *shelf) lastWithRoom() *chunk {
	last := s.chunks[len(s.chunks)-1]
	if len(last.runs) < chunkRuns {
		return last
	}
	last.seal()
	s.chunks = append(s.chunks, newChunk())
	for len(s.chunks) > 2 && (len(s.chunks)-1)*chunkRuns > s.mostRuns() {
		oldest := s.chunks[0]
		s.droppedUntil = max(s.droppedUntil, oldest.span.To)
		s.chunks = slices.Delete(s.chunks, 0, 1)
		maps.DeleteFunc(s.inDoubt, func(_ string, v version) bool { return v.chunk == oldest })
	}
	return s.chunks[len(s.chunks)-1]
}

func (s *shelf) Going(source job.Source, jobID string, run *processors.RunVersion) {
	if run == nil {
		delete(s.going[source], jobID)
		return
	}
	if s.going[source] == nil {
		s.going[source] = map[string]going{}
	}
	wait, _ := run.OwnWait()
	s.going[source][strings.Clone(jobID)] = going{
		profile:     unique.Make(profileOf(run, s.fields)).Value(),
		name:        strings.Clone(nameOf(run.Run)),
		start:       run.Start,
		cpus:        run.CoreHours(job.Span{From: run.End - 1, To: run.End}) * 3600,
		wait:        int32(wait),
		isSuspended: run.EndsSuspended(),
	}
}

func (s *shelf) Mentioned(jobID string, block int64) {
	last := s.chunks[len(s.chunks)-1]
	number := job.NumberOf(jobID)
	last.mentions.add(number, block)
	if short := job.ShortID(jobID); short != number { // a subjob is to be found without all the others
		last.mentions.add(short, block)
	}
}

func (s *shelf) Rejected(reject schemas.Reject) {
	source := job.Source{Cluster: reject.Cluster, Scheduler: reject.Scheduler}
	if s.rejects[source] == nil {
		s.rejects[source] = &Rejects{}
	}
	r := s.rejects[source]
	r.Count++
	r.Latest = append([]schemas.Reject{reject}, r.Latest[:min(len(r.Latest), rejectsKept-1)]...)
}

// blocksOf has those that may mention a job, or a subjob and its array, in the order in which they were read.
func (s *shelf) blocksOf(number, index string) []int64 {
	if index != "" {
		if blocks := s.blocksMentioning(number+"["+index+"]", number+"[]"); len(blocks) > 0 {
			return blocks
		}
	}
	return s.blocksMentioning(number)
}

func (s *shelf) blocksMentioning(ids ...string) (blocks []int64) {
	for _, c := range s.chunks {
		blocks = append(blocks, c.mentions.find(ids)...)
	}
	return slices.Compact(blocks)
}
