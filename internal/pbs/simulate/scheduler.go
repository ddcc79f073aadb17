package simulate

import (
	"container/list"
	"time"
)

// schedulerDelay is the time from a slot's coming free to the choice of a job for it.
const schedulerDelay = 500 * time.Millisecond

func (c *Cluster) enqueue(j *job, place *list.Element) {
	j.place = place
	c.byID[j.id] = j
	c.schedule()
}

func (c *Cluster) dequeue(j *job) {
	c.waiting.Remove(j.place)
	j.place = nil
	delete(c.byID, j.id)
}

// schedule sets a free slot aside, to be filled in a moment.
func (c *Cluster) schedule() {
	if c.busy < c.options.Running && c.waiting.Len() > 0 {
		c.busy++
		c.filling++
		c.after(schedulerDelay, (*Cluster).fill, nil)
	}
}

// fill starts a job in a slot that was set aside.
func (c *Cluster) fill(*job) {
	j := c.nextInTurn()
	if j != nil && j.isArray() && !j.hasStarted() {
		// PBS logs the parent's start before the first subjob's. An event writes only one record, so this takes two.
		j.started = c.now.Unix()
		c.writeStarted(j)
		c.after(0, (*Cluster).fill, nil)
		return
	}
	c.filling--
	switch {
	case j == nil:
		c.busy--
	case j.isArray():
		j.begun++
		if j.begun == j.subjobs {
			c.dequeue(j)
		}
		c.start(j.subjob(j.begun))
		c.schedule()
	default:
		c.dequeue(j)
		c.start(j)
	}
}

// nextInTurn is the first waiting job of the lowest rung, or nil if none waits.
func (c *Cluster) nextInTurn() (best *job) {
	for place := c.waiting.Front(); place != nil; place = place.Next() {
		j := place.Value.(*job)
		if !c.ranked {
			return j // all rungs are equal, and a benchmark's queue is too long to search at each start
		}
		if best == nil || j.rung < best.rung {
			best = j
		}
	}
	return best
}
