package usage

import (
	"encoding/gob"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

type savedBoard struct {
	Totals Totals
	// Users includes those whose last job is gone, and whose usage may not have been reported since.
	Users []string
	Jobs  int
}

// Save writes the jobs, and nothing that depends on the configuration.
func (b *Board) Save(to *gob.Encoder) error {
	saved := savedBoard{Totals: b.Totals, Users: slices.Collect(maps.Keys(b.users)), Jobs: len(b.jobs)}
	if err := to.Encode(saved); err != nil {
		return err
	}
	for _, known := range b.jobs {
		if err := to.Encode(&known.Live); err != nil {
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
	b.Totals = saved.Totals
	b.departures.horizon = read // departures are not saved
	for _, name := range saved.Users {
		b.changeUser(name)
	}
	for range saved.Jobs {
		var live job.Live
		if err := from.Decode(&live); err != nil {
			return err
		}
		b.put(live, job.Position{})
	}
	return nil
}

// Succeed makes a board take the place of another, whose users are then all among its Changes.
func (b *Board) Succeed(old *Board) {
	b.Totals = old.Totals
	for name := range b.users {
		if b.users[name].jobs == 0 { // they left long ago, and nobody has asked for Changes since
			delete(b.users, name)
			delete(b.changedUsers, name)
		}
	}
	for name := range old.users {
		b.changeUser(name)
	}
}
