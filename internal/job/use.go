package job

// HasCoreHours reports whether the log tells enough of what a run held for the figures in this file to mean something.
func (r *Run) HasCoreHours() bool {
	for i := range r.Phases {
		if r.Phases[i].Knowledge == Unknown {
			return false
		}
	}
	return r.CheckTimes() == nil && r.CheckAmounts() == nil
}

// SuspendedIn is how much of a span the run was suspended for.
func (r *Run) SuspendedIn(span Span) (seconds int64) {
	for _, suspension := range r.Suspensions {
		seconds += suspension.Overlap(span).Seconds()
	}
	return seconds
}

// EndsSuspended reports whether the run is suspended at its End.
func (r *Run) EndsSuspended() bool {
	return len(r.Suspensions) > 0 && r.Suspensions[len(r.Suspensions)-1].To == r.End
}

// CoreHours are the CPUs held within a span, times the time not suspended, phase by phase.
func (r *Run) CoreHours(within Span) float64 {
	return r.hoursOf(within, func(held *Allocation) float64 { return held.CPUs })
}

// GPUHours are as CoreHours.
func (r *Run) GPUHours(within Span) float64 {
	return r.hoursOf(within, func(held *Allocation) float64 { return held.Total("ngpus") })
}

func (r *Run) hoursOf(within Span, amount func(*Allocation) float64) float64 {
	seconds := 0.0
	for i := range r.Phases {
		phase := &r.Phases[i]
		span := phase.Overlap(within)
		active := span.Seconds() - r.SuspendedIn(span)
		// The conversion forbids fused multiplication, which would give other last digits on ARM than on x86.
		seconds += float64(amount(&phase.Allocation) * float64(active))
	}
	return seconds / 3600
}

// CPUEfficiency is the CPU time that the run used, over the time for which it held CPUs.
func (r *Run) CPUEfficiency() (fraction float64, known bool) {
	used := r.Resources.Get("cput").Used
	held := r.CoreHours(Always) * 3600
	if used.Kind != Seconds && used.Kind != Count || used.Amount < 0 || held == 0 {
		return 0, false
	}
	return used.Amount / held, true
}

// MemoryEfficiency is the most memory that the run used, over the most that it held.
func (r *Run) MemoryEfficiency() (fraction float64, known bool) {
	used := r.Resources.Get("mem").Used
	held := r.Memory()
	if used.Kind != Bytes && used.Kind != Count || used.Amount < 0 || held == 0 {
		return 0, false
	}
	return used.Amount / held, true
}

// Memory is the most that the run held at a time, in bytes.
func (r *Run) Memory() (most float64) {
	for i := range r.Phases {
		most = max(most, r.Phases[i].Total("mem"))
	}
	return most
}
