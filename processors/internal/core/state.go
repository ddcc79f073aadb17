package core

import (
	"encoding/gob"
	"errors"
	"io"

	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/processors/internal/ledger"
)

// StateVersion is the format that Save writes. Raise it when any saved type, or the meaning of
// the state, changes: a checkpoint of another version is then rebuilt from the raw topic.
const StateVersion = 1

type savedTimeline struct {
	Timeline Timeline
	Recent   recent.Set[uint64]
	Jobs     int
}

type savedJob struct {
	ID  string
	Job ledger.Job
}

// Save writes the state, one job at a time so that it is never in memory twice.
func (c *Core) Save(w io.Writer) error {
	to := gob.NewEncoder(w)
	err := to.Encode(len(c.logs))
	for _, log := range c.logs {
		err = errors.Join(err, to.Encode(log), log.live.save(to), log.backfill.save(to), log.board.Save(to))
	}
	return err
}

// Load fills a new core with what Save wrote. After an error the core is of no use.
func (c *Core) Load(r io.Reader) error {
	from := gob.NewDecoder(r)
	var logs int
	if err := from.Decode(&logs); err != nil {
		return err
	}
	for range logs {
		var saved Log
		if err := from.Decode(&saved); err != nil {
			return err
		}
		log := c.Log(saved.Source)
		log.Seq, log.EventSeq, log.Position, log.Current, log.Snapshot = saved.Seq, saved.EventSeq, saved.Position, saved.Current, saved.Snapshot
		if saved.Files != nil {
			log.Files = saved.Files
		}
		if err := errors.Join(log.live.load(from), log.backfill.load(from), log.board.Load(from, log.Position)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Timeline) save(to *gob.Encoder) error {
	if err := to.Encode(savedTimeline{*t, t.ledger.Recent, len(t.ledger.Jobs)}); err != nil {
		return err
	}
	for id, job := range t.ledger.Jobs {
		if err := to.Encode(savedJob{id, *job}); err != nil {
			return err
		}
	}
	return nil
}

func (t *Timeline) load(from *gob.Decoder) error {
	var saved savedTimeline
	if err := from.Decode(&saved); err != nil {
		return err
	}
	t.Newest, t.Clock, t.ledger.Recent = saved.Timeline.Newest, saved.Timeline.Clock, saved.Recent
	for range saved.Jobs {
		var job savedJob
		if err := from.Decode(&job); err != nil {
			return err
		}
		t.ledger.Jobs[job.ID] = &job.Job
	}
	return nil
}
