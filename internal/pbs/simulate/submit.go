package simulate

import (
	"math"
	"strconv"
	"time"
)

func (c *Cluster) chance(probability float64) bool { return c.random.Float64() < probability }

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
	activity := math.Exp(-offPeak * offPeak)
	if weekday := c.now.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		activity /= 6
	}
	atNight := c.options.Running / 5
	return 1 + atNight + int(activity*float64(full-atNight))
}

// submit adds a job if the users want more. It comes again the sooner, the more they want.
func (c *Cluster) submit(*job) {
	if c.atLimit() {
		return
	}
	live := c.waiting.Len() + c.busy - c.filling
	shortfall := max(c.demand()-live, 0)
	interval := c.options.RunTime / time.Duration(c.options.Running*(1+shortfall))
	c.after(c.about(interval), (*Cluster).submit, nil)
	if shortfall == 0 {
		return
	}

	j := c.newJob()
	j.user.hasSubmitted = true
	j.user.Queued += max(j.subjobs, 1)
	c.writeQueued(j)
	c.enqueue(j, c.waiting.PushBack(j))
	if c.chance(0.03) {
		c.after(c.about(c.options.RunTime/4), (*Cluster).deleteWaiting, j)
	}
}

func (c *Cluster) newJob() *job {
	// Squaring makes the first users the heavy ones.
	owner := c.users[int(math.Pow(c.random.Float64(), 2)*float64(len(c.users)))]
	app := &applications[owner.apps[c.random.IntN(len(owner.apps))]]
	nodes := 1 + c.random.IntN(app.maxNodes)
	study := app.studies[c.random.IntN(len(app.studies))]
	version := 1 + c.random.IntN(40)
	c.lastID++
	j := &job{
		id:      strconv.Itoa(c.lastID) + "." + server,
		number:  c.lastID,
		user:    owner,
		app:     app,
		nodes:   nodes,
		name:    study + "_v" + strconv.Itoa(version),
		created: c.now.Unix(),
		rung:    defaultRung,
	}
	if c.chance(app.arrays) {
		j.subjobs = 2 + c.random.IntN(7)
		j.id = strconv.Itoa(j.number) + "[]." + server
	}
	return j
}

func (c *Cluster) deleteWaiting(j *job) {
	if j.place != nil && !j.hasStarted() {
		c.dequeue(j)
		j.user.Queued -= max(j.subjobs, 1)
		c.writeDeleted(j)
	}
}
