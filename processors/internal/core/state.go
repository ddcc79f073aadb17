package core

import (
	"encoding/gob"
	"errors"
	"io"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/processors/internal/runs"
	"github.com/qstream-hpc/qstream/processors/internal/spend"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

// StateVersion is the format that Save writes. Gob goes by the names of exported fields, here and
// in the packages runs, usage, spend and job. Raise the version when one of those, or the meaning of the
// state, changes, and have Load upgrade the earlier ones. A later one is rebuilt from the raw topic.
const StateVersion = 2

type savedTimeline struct {
	Timeline Timeline
	Jobs     int
	// Version 1 has Recent, and neither Version nor Memory.
	Version int
	Memory  runs.Memory
	Recent  recent.Set[uint64]
}

type savedJob struct {
	ID  string
	Job runs.Job
}

// Save writes the state, one job at a time so that it is never in memory twice.
func (c *Core) Save(w io.Writer) error {
	to := gob.NewEncoder(w)
	if err := to.Encode(len(c.logs)); err != nil {
		return err
	}
	for _, log := range c.logs {
		if err := log.save(to); err != nil {
			return err
		}
	}
	if c.ledger == nil {
		return nil
	}
	return to.Encode(c.ledger)
}

// Load fills a new core with what Save wrote. After an error the core is of no use.
func (c *Core) Load(r io.Reader) error {
	from := gob.NewDecoder(r)
	var logs int
	if err := from.Decode(&logs); err != nil {
		return err
	}
	for range logs {
		log, err := loadLog(from, *c.options.Usage)
		if err != nil {
			return err
		}
		c.logs[log.Source] = log
	}
	if err := from.Decode(&c.ledger); !errors.Is(err, io.EOF) { // there is none without budgets
		return err
	}
	return nil
}

func (l *Log) save(to *gob.Encoder) error {
	if err := to.Encode(l); err != nil {
		return err
	}
	if err := l.live.save(to); err != nil {
		return err
	}
	if err := l.backfill.save(to); err != nil {
		return err
	}
	return l.board.Save(to)
}

func loadLog(from *gob.Decoder, settings usage.Settings) (*Log, error) {
	// Not into a newLog: gob leaves out zeros, so a Seq of 0 would stay at -1.
	log := &Log{Files: map[job.FileID]*File{}, board: usage.NewBoard(settings), accruals: spend.NewAccruals()}
	if err := from.Decode(log); err != nil {
		return nil, err
	}
	if err := log.live.load(from, log.Source); err != nil {
		return nil, err
	}
	if err := log.backfill.load(from, log.Source); err != nil {
		return nil, err
	}
	return log, log.board.Load(from, log.Position)
}

func (t *Timeline) save(to *gob.Encoder) error {
	saved := savedTimeline{Timeline: *t, Jobs: len(t.tracker.Jobs), Version: StateVersion, Memory: t.tracker.Memory}
	if err := to.Encode(saved); err != nil {
		return err
	}
	for id, tracked := range t.tracker.Jobs {
		if err := to.Encode(savedJob{id, *tracked}); err != nil {
			return err
		}
	}
	return nil
}

func (t *Timeline) load(from *gob.Decoder, source job.Source) error {
	var saved savedTimeline
	if err := from.Decode(&saved); err != nil {
		return err
	}
	*t = saved.Timeline
	t.tracker = runs.NewTracker(source)
	t.tracker.Memory = saved.Memory
	for range saved.Jobs {
		var tracked savedJob
		if err := from.Decode(&tracked); err != nil {
			return err
		}
		t.tracker.Jobs[tracked.ID] = &tracked.Job
	}
	if saved.Version == 0 {
		t.tracker.Upgrade(saved.Recent, t.Clock.Last)
	}
	return nil
}
