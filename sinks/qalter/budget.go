package qalter

import "time"

// The budget is judged over this time, which is longer than a burst of ends takes to write.
const budgetWindow = 20 * time.Second

// budgetMeter measures for how much of the time urgent alters wait for the budget.
type budgetMeter struct {
	began, last time.Time
	waiting     bool
	waited      time.Duration
}

// note records whether an urgent alter waits now. At the end of a window in
// which one waited for most of the time, it reports that the budget is short.
func (m *budgetMeter) note(waiting bool, now time.Time) (short bool) {
	if m.began.IsZero() {
		m.began = now
	}
	if m.waiting {
		m.waited += now.Sub(m.last)
	}
	m.waiting = waiting
	m.last = now
	if now.Sub(m.began) < budgetWindow {
		return false
	}
	short = m.waited > now.Sub(m.began)/2
	m.began = now
	m.waited = 0
	return short
}
