package gate

import "time"

const (
	// A cycle is taken for stuck after leastStall, and stallFactor times the longest that has ended.
	leastStall  = 20 * time.Second
	stallFactor = 10
	// The longest cycle is forgotten after this time, so that one stall does not hide the next.
	cycleMemory = time.Hour
)

// cycles times a scheduler's cycles from looks at its state. A busy scheduler is in a cycle at
// every look, so it is the passages that tell one cycle from the next. The times are kept
// in a file, so that doctor and the next sink go by what a sink has learnt.
type cycles struct {
	// The present cycle was first and last seen at these times, after this passage. They are zero between cycles.
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Passage   time.Time `json:"passage"`

	Longest      time.Duration `json:"longest_ns"`
	LongestEnded time.Time     `json:"longest_ended"`
}

func cyclesFile(scheduler string) string { return "cycles." + scheduler + ".json" }

func (c *cycles) observe(inCycle bool, passage, now time.Time) {
	if !c.FirstSeen.IsZero() && (!inCycle || !passage.Equal(c.Passage)) {
		c.end(now)
	}
	if !inCycle {
		return
	}
	if c.FirstSeen.IsZero() {
		c.FirstSeen = now
		c.Passage = passage
	}
	c.LastSeen = now
}

func (c *cycles) end(now time.Time) {
	if c.running() > c.Longest || now.Sub(c.LongestEnded) > cycleMemory {
		c.Longest = c.running()
		c.LongestEnded = now
	}
	c.FirstSeen = time.Time{}
	c.LastSeen = time.Time{}
}

// running is how long the present cycle has lasted, at least.
func (c *cycles) running() time.Duration { return c.LastSeen.Sub(c.FirstSeen) }

// isStalled takes the scheduler's own limit on a cycle.
func (c *cycles) isStalled(limit time.Duration) bool {
	return c.running() > min(max(leastStall, stallFactor*c.Longest), limit+time.Minute)
}
