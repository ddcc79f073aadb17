package lookup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors"
)

// The resources of a Use.
const (
	cpu      = "cpu"
	memory   = "memory"
	walltime = "walltime"
)

// describeRun keeps none of the run's strings.
func describeRun(run processors.PricedRun, zone *time.Location, boot time.Duration) Run {
	bill := run.Bill(job.Always)
	described := Run{
		RunID: run.ID, JobID: strings.Clone(job.ShortID(run.JobID)), Outcome: string(run.Outcome),
		Start: TimeIn(zone, run.Start), Hosts: []string{}, Charges: chargesOf(bill.Charges), Use: useOf(run.Run),
		isSuspended: run.Outcome == job.StillRunning && run.EndsSuspended(), isOverdue: run.IsOverdue,
	}
	if run.Outcome != job.StillRunning {
		described.End = TimeIn(zone, run.Booked())
	}
	if run.CheckTimes() == nil {
		described.Seconds = run.Span().Seconds()
	}
	if wait, known := run.OwnWait(); known {
		described.Waited = &wait
	}
	for _, host := range run.Hosts {
		described.Hosts = append(described.Hosts, strings.Clone(host))
	}
	if bill.Unpriced != nil {
		described.Unpriced = bill.Unpriced.Error()
	} else {
		described.Cost = &bill.Cost
	}
	described.Summary = outcomeInWords(run.Run, &described)
	described.Remarks = remarksOn(run.Run, bill.Charges, boot)
	return described
}

func remarksOn(run *job.Run, charges job.Charges, boot time.Duration) []string {
	remarks := []string{}
	isForInstances := func(c job.Charge) bool { return strings.HasSuffix(string(c.Item), " instance-hours") }
	if boot > 0 && slices.ContainsFunc(charges, isForInstances) {
		const format = "Instances and their disks are also charged for %s of booting."
		remarks = append(remarks, fmt.Sprintf(format, table.Duration(int64(boot.Seconds()))))
	}
	if seconds := run.SuspendedIn(run.Span()); seconds > 0 {
		remarks = append(remarks, fmt.Sprintf("It was suspended for %s.", table.Duration(seconds)))
	}
	if len(run.Phases) > 1 {
		remarks = append(remarks, "It gave nodes back while it ran.")
	}
	return remarks
}

func chargesOf(charges job.Charges) []Charge {
	all := []Charge{}
	for _, c := range charges {
		item := strings.Clone(string(c.Item))
		all = append(all, Charge{Item: item, Quantity: c.Quantity, Rate: c.Rate, Amount: c.Amount})
	}
	return all
}

func useOf(run *job.Run) []Use {
	known := func(value job.Value) *float64 {
		if !value.IsAmount() || value.Amount < 0 {
			return nil
		}
		return &value.Amount
	}
	positive := func(amount float64) *float64 {
		if amount <= 0 || !run.HasCoreHours() {
			return nil
		}
		return &amount
	}
	limit := run.Resources.Get("walltime")
	uses := []Use{
		{cpu, known(run.Resources.Get("cput").Used), positive(run.CoreHours(job.Always) * 3600)},
		{memory, known(run.Resources.Get("mem").Used), positive(run.Memory())},
		{walltime, known(limit.Used), known(limit.Requested)},
	}
	if run.Outcome == job.StillRunning { // the log tells of use only at the end
		uses[2].Used = new(float64(run.Span().Seconds() - run.SuspendedIn(run.Span())))
		return uses[2:]
	}
	return uses
}
