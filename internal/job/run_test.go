package job_test

import (
	"slices"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestARunsIDIsTheStoredFormula(t *testing.T) {
	// printf 'hpc1\0pbs\00018[1]\000100\000200\0002' | sha256sum | cut -c-32
	const want = "c8527fefd7ff42e17d4d84637f3c2ae5"
	source := job.Source{Cluster: "hpc1", Scheduler: "pbs"}
	attempt := job.Attempt{Created: "100", Start: "200", Count: "2"}
	for _, id := range []string{"18[1]", "18[1].head", "18[1].head.example.org"} {
		testenv.Equal(t, id, job.RunID(source, id, attempt), want)
	}
}

func TestARunHasADurationOnlyIfItsTimesMakeSense(t *testing.T) {
	const endOf9999 = 253402300799
	for span, want := range map[job.Span]string{
		{From: 5, To: 5}:                     "",
		{From: endOf9999 - 5, To: endOf9999}: "",
		{From: 1, To: 1788260400}:            "the run is too long to be true",
		{From: 0, To: 5}:                     "the log gives no start time",
		{From: 5, To: 4}:                     "the end is before the start",
		{From: 5, To: endOf9999 + 1}:         "the end is not a possible time",
	} {
		run := job.Run{Start: span.From, End: span.To}
		var got string
		if err := run.CheckTimes(); err != nil {
			got = err.Error()
		}
		testenv.Equal(t, "the reason", got, want)
	}
}

func TestAWaitNeedsBothTimesAndIsNeverNegative(t *testing.T) {
	for _, c := range []struct {
		queued, start, want int64
		known               bool
	}{
		{100, 160, 60, true}, {160, 100, 0, true}, {0, 100, 0, false}, {100, 0, 0, false},
		{1, 1788260400, 0, false},
	} {
		run := job.Run{Start: c.start, Description: job.Description{Queued: c.queued}}
		wait, known := run.Wait()
		if wait != c.want || known != c.known {
			t.Errorf("%+v: got %d, %t", c, wait, known)
		}
	}
}

func TestCoreHoursGoByPhaseAndLeaveOutSuspensions(t *testing.T) {
	const hour = 3600
	run := job.Run{
		Start: 1 * hour,
		End:   11 * hour,
		Phases: []job.Phase{
			{Span: job.Span{From: 1 * hour, To: 5 * hour}, Allocation: job.Allocation{CPUs: 8}},
			{Span: job.Span{From: 5 * hour, To: 11 * hour}, Allocation: job.Allocation{CPUs: 2}},
		},
		Suspensions: []job.Span{{From: 4 * hour, To: 7 * hour}, {From: 9 * hour, To: 10 * hour}},
	}
	testenv.Equal(t, "hours", run.Span().Hours(), 10)
	testenv.Equal(t, "suspended", run.SuspendedIn(run.Span()), 4*hour)
	testenv.Equal(t, "core-hours", run.CoreHours(job.Always), 8*(4-1)+2*(6-2-1))
}

func TestAHostHasWhatIsPlacedOnItAndItsShareOfTheRest(t *testing.T) {
	held := job.Allocation{Shared: job.Amounts{{Name: "lic", Value: 3}, {Name: "ngpus", Value: 9}}}
	placed := job.Amounts{{Name: "ngpus", Value: 0}, {Name: "ncpus", Value: 4}}
	host := &job.Host{Weight: 4, TotalWeight: 12, Placed: placed}
	for resource, want := range map[string]float64{"ncpus": 4, "ngpus": 0, "lic": 1, "other": 0} {
		testenv.Equal(t, resource, held.On(host, resource), want)
	}
}

func TestChargesHaveOneLineForEachItemAndRate(t *testing.T) {
	charge := func(item job.Item, quantity, rate, amount float64) job.Charge {
		return job.Charge{Item: item, Quantity: quantity, Rate: rate, Amount: amount}
	}
	var charges job.Charges
	for _, next := range []job.Charge{
		charge(job.CoreHours, 10, 0.5, 5), charge(job.GPUHours, 2, 0.5, 1),
		charge(job.CoreHours, 4, 2, 8), charge(job.CoreHours, 6, 0.5, 3),
	} {
		charges.Add(next)
	}
	want := job.Charges{
		charge(job.CoreHours, 16, 0.5, 8), charge(job.GPUHours, 2, 0.5, 1), charge(job.CoreHours, 4, 2, 8),
	}
	testenv.Equal(t, "lines", charges, want)
	testenv.Equal(t, "core-hours", charges.For(job.CoreHours), 16)
	testenv.Equal(t, "root disk", charges.For(job.RootDisk), 0)
}

func TestTheUsedValueWinsEvenIfItIsEmpty(t *testing.T) {
	requested := job.Value{Kind: job.Bytes, Text: "1kb", Amount: 1024}
	empty := job.Value{Kind: job.Text}
	resources := job.Resources{{Name: "mem", Requested: requested}, {Name: "vmem", Requested: requested, Used: empty}}
	for name, want := range map[string]job.Value{"mem": requested, "vmem": empty, "other": {}} {
		latest := resources.Get(name).Latest()
		testenv.Equal(t, name, latest, want)
		testenv.Equal(t, name+" is an amount", latest.IsAmount(), name == "mem")
	}
}

func TestAnAttributeThatIsNoWholeNumberCountsAsZero(t *testing.T) {
	attrs := job.Attrs{{Key: "a", Value: "-3"}, {Key: "b", Value: "1.5"}, {Key: "c", Value: "99999999999999999999"}}
	for key, want := range map[string]int64{"a": -3, "b": 0, "c": 0, "absent": 0} {
		testenv.Equal(t, key, attrs.Int(key), want)
	}
	testenv.Equal(t, "as text", attrs.Get("b"), "1.5")
}

func TestAmountsAddUpByName(t *testing.T) {
	var amounts job.Amounts
	amounts.Add("ncpus", 2)
	amounts.Add("mem", 8)
	amounts.Add("ncpus", 3)
	slices.SortFunc(amounts, job.Amount.Compare)
	testenv.Equal(t, "amounts", amounts, job.Amounts{{Name: "mem", Value: 8}, {Name: "ncpus", Value: 5}})
}

func TestWhatIsKnownOnlyInTotalGoesToTheSmallestHostsFirst(t *testing.T) {
	for total, want := range map[float64][3]float64{5: {1, 8, 2}, 14: {3, 8, 3}, 24: {8, 8, 8}, 48: {16, 16, 16}} {
		held := job.Allocation{CPUs: 11}
		for _, cpus := range []float64{1, 8, 2} {
			held.Hosts = append(held.Hosts, job.Host{Placed: job.Amounts{{Name: "ncpus", Value: cpus}}})
		}
		held.Raise(job.Amount{Name: "ncpus", Value: total})
		var got [3]float64
		for i := range got {
			got[i] = held.On(&held.Hosts[i], "ncpus")
		}
		testenv.Equal(t, "on each host", got, want)
		testenv.Equal(t, "in all", held.CPUs, max(total, 11))
	}
}
