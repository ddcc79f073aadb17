// Package simulate is a made-up PBS cluster that writes an accounting log as OpenPBS does.
// It feeds the demo, the benchmarks and the fault trials. The same options give the same log.
//
// It counts runs and usage as it goes, sharing no code with the pipeline, so that tests can compare the two.
package simulate

import (
	"bufio"
	"cmp"
	"container/heap"
	"container/list"
	"errors"
	"io"
	"math/rand/v2"
	"time"
)

// Options describe a cluster. The zero value of each has a default.
type Options struct {
	Seed uint64
	// Start is when the log begins, and its location is the log's time zone. The default is 5 January 2026, UTC.
	Start time.Time
	// Records and Runs end the log when it holds that many records, or finished runs. Without either it is endless.
	Records, Runs int64
	// Drain makes those limits end only the submissions. The log then goes on until no job is left.
	Drain bool
	// Running is the number of slots (48), and Waiting the number of jobs that users keep in the queue (100).
	Running, Waiting int
	// Users is how many people submit jobs (12).
	Users int
	// RunTime is the length of a typical run (one hour).
	RunTime time.Duration
	// OfficeHours makes demand fall at night and at weekends.
	OfficeHours bool
}

// Record is one line of the log.
type Record struct {
	Time time.Time
	// Line ends in a newline. It is valid until the next call to the cluster.
	Line []byte
}

// File is the name of the daily file in which PBS would write the record.
func (r Record) File() string { return r.Time.Format("20060102") }

// Usage counts one user's jobs. Queued counts each subjob.
type Usage struct{ Running, Suspended, Queued int }

// Cluster yields its log record by record. It is not safe for concurrent use.
type Cluster struct {
	options Options
	random  *rand.Rand
	users   []*user
	now     time.Time
	agenda  agenda
	events  int64

	waiting *list.List      // of *job, as submitted
	byID    map[string]*job // the same jobs
	busy    int             // slots that are taken, or that the scheduler is about to fill
	filling int             // those of the second kind
	ranked  bool            // some job's rung has been altered
	lastID  int

	records, runs int64
	line          []byte // the record that is being written
	stamp         []byte // stampSecond as the log spells it, kept because many records share a second
	stampSecond   int64
}

// New returns an empty cluster, which fills up in its first moments.
func New(options Options) *Cluster {
	options.Running = cmp.Or(options.Running, 48)
	options.Waiting = cmp.Or(options.Waiting, 100)
	options.Users = cmp.Or(options.Users, len(people))
	options.RunTime = cmp.Or(options.RunTime, time.Hour)
	if options.Start.IsZero() {
		options.Start = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	}
	c := &Cluster{
		options: options,
		random:  rand.New(rand.NewPCG(options.Seed, 0)), //nolint:gosec // it must repeat
		users:   newUsers(options.Users),
		now:     options.Start,
		waiting: list.New(),
		byID:    map[string]*job{},
		lastID:  1000,
	}
	c.after(0, (*Cluster).submit, nil)
	return c
}

// WriteLog writes the whole log of a new cluster.
func WriteLog(w io.Writer, options Options) error {
	if options.Records <= 0 && options.Runs <= 0 {
		return errors.New("a simulated log needs a number of records or of runs")
	}
	_, err := New(options).WriteTo(w)
	return err
}

// WriteTo writes the rest of the log.
func (c *Cluster) WriteTo(w io.Writer) (written int64, err error) {
	buffered := bufio.NewWriterSize(w, bufferBytes)
	for {
		record, ok := c.Next()
		if !ok {
			return written, buffered.Flush()
		}
		n, err := buffered.Write(record.Line)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
}

// Next returns the next record, or false at the end of the log.
func (c *Cluster) Next() (Record, bool) { return c.NextBy(time.Time{}) }

// NextBy is Next for a caller that follows a clock. It also returns false when nothing more happens by then.
func (c *Cluster) NextBy(limit time.Time) (Record, bool) {
	c.line = c.line[:0]
	for len(c.line) == 0 { // an event writes one record or none
		if len(c.agenda) == 0 || c.atLimit() && !c.options.Drain {
			return Record{}, false
		}
		if !limit.IsZero() && c.agenda[0].time.After(limit) {
			if limit.After(c.now) {
				c.now = limit.In(c.now.Location())
			}
			return Record{}, false
		}
		next := heap.Pop(&c.agenda).(*event)
		c.now = next.time
		next.happen(c, next.job)
	}
	return c.record(), true
}

func (c *Cluster) record() Record {
	c.records++
	c.line = append(c.line, '\n')
	return Record{Time: c.now, Line: c.line}
}

func (c *Cluster) atLimit() bool {
	enoughRecords := c.options.Records > 0 && c.records >= c.options.Records
	enoughRuns := c.options.Runs > 0 && c.runs >= c.options.Runs
	return enoughRecords || enoughRuns
}

// Records is how many records the log holds so far.
func (c *Cluster) Records() int64 { return c.records }

// Runs is how many runs have ended or been requeued so far. Each is one job document.
func (c *Cluster) Runs() int64 { return c.runs }

// Usage is the state after the latest record, for each user who has ever submitted a job.
func (c *Cluster) Usage() map[string]Usage {
	usage := map[string]Usage{}
	for _, u := range c.users {
		if u.hasSubmitted {
			usage[u.name] = u.Usage
		}
	}
	return usage
}

// Alter is qalter -l jobs_running=rung. It returns false for a job that is not waiting.
// From the first call on, the scheduler starts the lowest rung and no longer the oldest job.
func (c *Cluster) Alter(id string, rung int) (Record, bool) {
	j := c.byID[id]
	if j == nil {
		return Record{}, false
	}
	c.ranked = true
	j.rung = rung
	c.writeAlter(j)
	return c.record(), true
}

// Hurry makes everything from now on happen factor times as fast, whatever the hour.
func (c *Cluster) Hurry(factor int) {
	c.options.OfficeHours = false
	c.options.RunTime /= time.Duration(factor)
	for _, e := range c.agenda {
		e.time = c.now.Add(e.time.Sub(c.now) / time.Duration(factor))
	}
	heap.Init(&c.agenda)
}
