package board

import (
	"encoding/gob"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

type savedBoard struct {
	Totals Totals
	Users  []string
	Jobs   int
}

// Save writes the jobs, and nothing that depends on the configuration.
func (b *Board) Save(to *gob.Encoder) error {
	if err := to.Encode(savedBoard{b.Totals, slices.Collect(maps.Keys(b.users)), len(b.jobs)}); err != nil {
		return err
	}
	for _, j := range b.jobs {
		if err := to.Encode(&j.Live); err != nil {
			return err
		}
	}
	return nil
}

// Load fills an empty board with what Save wrote when the log had been read to a position.
func (b *Board) Load(from *gob.Decoder, read job.Position) error {
	var saved savedBoard
	if err := from.Decode(&saved); err != nil {
		return err
	}
	b.Totals, b.horizon = saved.Totals, read
	for _, name := range saved.Users {
		b.user(name)
	}
	for range saved.Jobs {
		var j job.Live
		if err := from.Decode(&j); err != nil {
			return err
		}
		b.put(j, job.Position{})
	}
	return nil
}
