package simulate

import (
	"container/list"
	"math"
	"strconv"
	"time"
)

const (
	server      = "pbs1"
	defaultRung = 1000
	// schedulerDelay is the time from a slot's coming free to the choice of a job for it.
	schedulerDelay = 500 * time.Millisecond

	exitDeleted  = 271
	exitWalltime = -29
	exitRequeued = -11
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

	started         int64
	runCount        int
	host            int
	suspendedAt     int64
	suspendedFor    int64
	exitStatus      int
	cpuPercent, mem int64
}

func (c *Cluster) chance(share float64) bool { return c.random.Float64() < share }

// about returns a random time with the given mean. Most are shorter, and a few far longer.
func (c *Cluster) about(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * math.Exp(0.8*c.random.NormFloat64()-0.32))
}

// demand is how many live jobs the users want to have.
func (c *Cluster) demand() int {
	full := c.options.Running + c.options.Waiting
	if !c.options.OfficeHours {
		return full
	}
	hour := float64(c.now.Hour()) + float64(c.now.Minute())/60
	offPeak := (hour - 13) / 4.5
	day := math.Exp(-offPeak * offPeak)
	if weekday := c.now.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		day /= 6
	}
	return 1 + c.options.Running/5 + int(day*float64(full-c.options.Running/5))
}

func (c *Cluster) submit(*job) {
	if c.atLimit() {
		return
	}
	shortfall := max(c.demand()-c.waiting.Len()-(c.busy-c.filling), 0)
	c.after(c.about(c.options.RunTime/time.Duration(c.options.Running*(1+shortfall))), (*Cluster).submit, nil)
	if shortfall == 0 {
		return
	}

	// Squaring makes the first users the heavy ones.
	u := c.users[int(math.Pow(c.random.Float64(), 2)*float64(len(c.users)))]
	app := &applications[u.apps[c.random.IntN(len(u.apps))]]
	c.nextID++
	j := &job{
		number: c.nextID, user: u, app: app, nodes: 1 + c.random.IntN(app.maxNodes), created: c.now.Unix(), rung: defaultRung,
		name: app.studies[c.random.IntN(len(app.studies))] + "_v" + strconv.Itoa(1+c.random.IntN(40)),
	}
	j.id = strconv.Itoa(j.number) + "." + server
	if c.chance(app.arrays) {
		j.subjobs = 2 + c.random.IntN(7)
		j.id = strconv.Itoa(j.number) + "[]." + server
	}
	u.seen = true
	u.Queued += max(j.subjobs, 1)
	c.writeQueued(j)
	c.enqueue(j, c.waiting.PushBack(j))
	if c.chance(0.03) {
		c.after(c.about(c.options.RunTime/4), (*Cluster).deleteWaiting, j)
	}
}

func (c *Cluster) enqueue(j *job, place *list.Element) {
	j.place, c.byID[j.id] = place, j
	c.schedule()
}

func (c *Cluster) dequeue(j *job) {
	c.waiting.Remove(j.place)
	j.place = nil
	delete(c.byID, j.id)
}

func (c *Cluster) deleteWaiting(j *job) {
	if j.place != nil && j.started == 0 {
		c.dequeue(j)
		j.user.Queued -= max(j.subjobs, 1)
		c.writeDeleted(j)
	}
}

// schedule sets a free slot aside, to be filled in a moment.
func (c *Cluster) schedule() {
	if c.busy < c.options.Running && c.waiting.Len() > 0 {
		c.busy++
		c.filling++
		c.after(schedulerDelay, (*Cluster).fill, nil)
	}
}

func (c *Cluster) fill(*job) {
	j := c.first()
	if j != nil && j.subjobs > 0 && j.started == 0 {
		j.started = c.now.Unix()
		c.writeStarted(j)
		c.after(0, (*Cluster).fill, nil)
		return
	}
	c.filling--
	switch {
	case j == nil:
		c.busy--
	case j.subjobs == 0:
		c.dequeue(j)
		c.start(j)
	default:
		if j.begun++; j.begun == j.subjobs {
			c.dequeue(j)
		}
		c.start(&job{
			id:     strconv.Itoa(j.number) + "[" + strconv.Itoa(j.begun) + "]." + server,
			number: j.number, user: j.user, app: j.app, nodes: j.nodes, name: j.name, created: j.created, rung: j.rung, parent: j,
		})
		c.schedule()
	}
}

func (c *Cluster) first() (best *job) {
	for place := c.waiting.Front(); place != nil; place = place.Next() {
		if j := place.Value.(*job); best == nil || j.rung < best.rung {
			best = j
		}
		if !c.ranked {
			break
		}
	}
	return best
}

// start begins a run, and decides how it will go.
func (c *Cluster) start(j *job) {
	j.user.Queued--
	j.user.Running++
	j.runCount++
	j.started, j.suspendedFor, j.exitStatus = c.now.Unix(), 0, 0
	j.host = c.random.IntN(60000)
	j.cpuPercent = int64(j.app.cores*j.nodes) * (60 + c.random.Int64N(40))
	j.mem = int64(j.app.cores*j.nodes) * (400_000 + c.random.Int64N(1_500_000))
	c.writeStarted(j)

	length := c.about(time.Duration(j.app.length * float64(c.options.RunTime)))
	switch fate := c.random.IntN(100); {
	case fate < 5:
		j.exitStatus = 1
		c.after(length/5, (*Cluster).end, j)
	case fate < 6:
		j.exitStatus = exitWalltime
		c.after(length*2, (*Cluster).end, j)
	case fate < 9:
		c.after(length/2, (*Cluster).deleteRunning, j)
	case fate < 11 && j.parent == nil:
		c.after(length/2, (*Cluster).requeue, j)
	case fate < 15:
		c.after(length/2, (*Cluster).suspend, j)
	default:
		c.after(length, (*Cluster).end, j)
	}
}

func (c *Cluster) deleteRunning(j *job) {
	j.exitStatus = exitDeleted
	c.writeDeleted(j)
	c.after(time.Second, (*Cluster).end, j)
}

func (c *Cluster) suspend(j *job) {
	j.user.Running--
	j.user.Suspended++
	j.suspendedAt = c.now.Unix()
	c.writeSuspended(j)
	c.after(c.about(c.options.RunTime/3), (*Cluster).resume, j)
}

func (c *Cluster) resume(j *job) {
	j.user.Suspended--
	j.user.Running++
	j.suspendedFor += c.now.Unix() - j.suspendedAt
	c.begin('r', j)
	c.after(c.about(c.options.RunTime/2), (*Cluster).end, j)
}

func (c *Cluster) requeue(j *job) {
	j.exitStatus = exitRequeued
	c.closeRun('R', j)
	j.user.Queued++
	c.enqueue(j, c.waiting.PushFront(j))
}

func (c *Cluster) end(j *job) {
	c.closeRun('E', j)
	if parent := j.parent; parent != nil {
		if parent.ended++; parent.ended == parent.subjobs {
			c.after(0, (*Cluster).writeArrayEnded, parent)
		}
	}
	c.schedule()
}

func (c *Cluster) closeRun(kind byte, j *job) {
	j.user.Running--
	c.busy--
	c.runs++
	c.writeEnded(kind, j)
}
