package simulate

import (
	"container/heap"
	"time"
)

// event is something that will happen, to a job unless that is nil.
type event struct {
	time time.Time
	// serial orders the events of one instant, since a heap alone would not keep their order.
	serial int64
	happen func(*Cluster, *job)
	job    *job
}

// after puts an event on the agenda.
func (c *Cluster) after(wait time.Duration, happen func(*Cluster, *job), j *job) {
	c.events++
	heap.Push(&c.agenda, &event{time: c.now.Add(wait), serial: c.events, happen: happen, job: j})
}

// agenda is a heap of what is still to happen.
type agenda []*event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(*event)) }

func (a agenda) Less(i, j int) bool {
	if order := a[i].time.Compare(a[j].time); order != 0 {
		return order < 0
	}
	return a[i].serial < a[j].serial
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
