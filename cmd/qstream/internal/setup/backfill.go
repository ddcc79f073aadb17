package setup

// A scheduler reads its clock before it waits at the gate. So a job that it backfills to end just as a
// top job is due may end a second after that. By default estimates move in steps of a minute, and that
// second would cost the top job a minute, in which its nodes are backfilled again, and so on for good.
const (
	backfillStep = "opt_backfill_fuzzy"
	// exactSteps is in seconds. It does what "off" or 1 does, and --remove can tell it from a site's own choice.
	exactSteps = "01"
)

func (p *Plan) estimateExactly(scheduler Scheduler) {
	switch step := scheduler.Attributes[backfillStep]; step {
	case "":
		change := p.qmgr("set sched %s %s=%s", scheduler.Name, backfillStep, exactSteps)
		change.comment = "Estimated starts become exact, or backfilling could put a wide job off again and again."
	case exactSteps, "1", "off":
	default:
		p.note("Scheduler %s keeps %s=%s. Jobs that run for their whole walltime can then put off a wide job "+
			"by one such step at a time.", scheduler.Name, backfillStep, step)
	}
}

func (p *Plan) restoreEstimates(scheduler Scheduler) {
	if scheduler.Attributes[backfillStep] == exactSteps {
		p.qmgr("unset sched %s %s", scheduler.Name, backfillStep)
	}
}
