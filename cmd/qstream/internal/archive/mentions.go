package archive

import (
	"hash/maphash"
	"slices"
)

var seed = maphash.MakeSeed()

func hashOf(id string) uint32 { return uint32(maphash.String(seed, id)) }

// mentions say which blocks of the raw topic have lines about which jobs. A job is known by a hash of
// its number or its short id, so now and then a block is named for another job's sake.
type mentions struct {
	// blocks are in the order in which they were read, and jobs has those of one after another.
	blocks []block
	jobs   []uint32
}

type block struct {
	number uint32
	// from and to bound its part of jobs.
	from, to uint32
}

func (m *mentions) jobsOf(b block) []uint32 { return m.jobs[b.from:b.to] }

func (m *mentions) add(id string, number int64) {
	if len(m.blocks) == 0 || m.blocks[len(m.blocks)-1].number != uint32(number) {
		end := uint32(len(m.jobs))
		m.blocks = append(m.blocks, block{number: uint32(number), from: end, to: end})
	}
	last := &m.blocks[len(m.blocks)-1]
	if job := hashOf(id); !slices.Contains(m.jobsOf(*last), job) {
		m.jobs = append(m.jobs, job)
		last.to++
	}
}

// seal gives up the room that was kept for growing.
func (m *mentions) seal() {
	m.blocks = slices.Clone(m.blocks)
	m.jobs = slices.Clone(m.jobs)
}

// find lists the blocks that mention any of some ids.
func (m *mentions) find(ids []string) (numbers []int64) {
	var hashes []uint32
	for _, id := range ids {
		hashes = append(hashes, hashOf(id))
	}
	for _, b := range m.blocks {
		if slices.ContainsFunc(hashes, func(job uint32) bool { return slices.Contains(m.jobsOf(b), job) }) {
			numbers = append(numbers, int64(b.number))
		}
	}
	return numbers
}
