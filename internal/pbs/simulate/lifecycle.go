package simulate

import "time"

const (
	exitDeleted  = 271
	exitWalltime = -29
	exitRequeued = -11
)

// start begins a run, and decides how it will go.
func (c *Cluster) start(j *job) {
	j.user.Queued--
	j.user.Running++
	j.runCount++
	j.started = c.now.Unix()
	j.suspendedFor = 0
	j.exitStatus = 0
	j.host = c.random.IntN(60000)
	j.cpuPercent = j.cores() * (60 + c.random.Int64N(40))
	j.mem = j.cores() * (400_000 + c.random.Int64N(1_500_000))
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
	c.writeResumed(j)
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
		parent.ended++
		if parent.ended == parent.subjobs {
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
