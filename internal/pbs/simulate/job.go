package simulate

import (
	"container/list"
	"strconv"
)

const (
	server      = "pbs1"
	defaultRung = 1000
)

// job is a plain job, an array's parent, or a subjob.
type job struct {
	id      string
	number  int
	user    *user
	app     *application
	nodes   int
	name    string
	created int64
	rung    int
	place   *list.Element // while it waits

	// A parent has subjobs. Of these, some have begun, and some of those have ended.
	subjobs, begun, ended int
	parent                *job

	// These describe the latest run.
	started         int64
	runCount        int
	host            int
	suspendedAt     int64
	suspendedFor    int64
	exitStatus      int
	cpuPercent, mem int64
}

func (j *job) isArray() bool { return j.subjobs > 0 }

func (j *job) hasStarted() bool { return j.started != 0 }

func (j *job) cores() int64 { return int64(j.app.cores * j.nodes) }

// subjob makes one of an array's subjobs. The first has index 1.
func (j *job) subjob(index int) *job {
	return &job{
		id:      strconv.Itoa(j.number) + "[" + strconv.Itoa(index) + "]." + server,
		number:  j.number,
		user:    j.user,
		app:     j.app,
		nodes:   j.nodes,
		name:    j.name,
		created: j.created,
		rung:    j.rung,
		parent:  j,
	}
}
