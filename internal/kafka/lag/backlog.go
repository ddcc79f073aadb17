package lag

import "time"

// Backlog is what a group has still to do in one partition.
//
// Its age needs no record's time, which would take the right to read the topic. It notes where the
// topic ended at one moment. Until the group gets there, some record has waited since that moment at
// least. Once it has, the present end becomes the goal. A goal that moved with every measurement
// would make a dead stage look new for as long as records kept coming.
type Backlog struct {
	Records int64

	goal  int64
	since time.Time
}

func (b Backlog) update(committed, end int64, now time.Time) Backlog {
	if committed >= b.goal { // also the first time, when the goal is 0
		b.goal = end
		b.since = now
	}
	b.Records = max(end-committed, 0)
	return b
}

// Age is a lower bound on how long the oldest unfinished record has waited. A busy
// reader is always a few records behind, so it is age and not number that shows trouble.
func (b Backlog) Age(now time.Time) time.Duration {
	if b.Records == 0 {
		return 0
	}
	return now.Sub(b.since)
}
