package edh_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
	"github.com/qstream-hpc/qstream/processors/internal/pricing"
	"github.com/qstream-hpc/qstream/schemas"
)

var source = job.Source{Cluster: "my-cluster", Scheduler: "pbs"}

func read(t *testing.T, data string) (*job.Run, job.Bill) {
	t.Helper()
	run, estimates, err := edh.Read(source, []byte(data))
	testenv.Must(t, err)
	inUSD, err := tariff.New(tariff.Costs{}, nodeclass.Nodes{})
	testenv.Must(t, err)
	return run, pricing.Adopted(run, estimates, inUSD, job.Always)
}

func TestAnAdoptedDocumentKeepsEveryFieldOfEDHs(t *testing.T) {
	documents := 0
	for line := range strings.Lines(testenv.Read(t, testenv.Testdata("edh", "documents.jsonl"))) {
		run, bill := read(t, line)
		encoded := document.Encode(schemas.Envelope{Cluster: source.Cluster}, run, &bill, &nodeclass.Set{})
		var theirs, ours map[string]any
		testenv.Must(t, json.Unmarshal([]byte(line), &theirs))
		testenv.Must(t, json.Unmarshal(encoded, &ours))
		for name, want := range theirs {
			testenv.Equal(t, run.JobID+" "+name, ours[name], want)
		}
		testenv.Equal(t, run.JobID+" cost", ours["cost"], theirs["estimated_price_ondemand"])
		testenv.Equal(t, run.JobID+" price_source", ours["price_source"], "edh")
		documents++
	}
	testenv.Equal(t, "documents", documents, 20)
}

func TestADocumentBecomesTheRunThatItWasMadeFrom(t *testing.T) {
	run, _ := read(t, `{"job_id": 7, "ctime": 1788220000, "start": 1788220800, "end": 1788228000, "run_count": "2",
		"Exit_status": 0, "exec_host": "n1/0*2+n2/0", "exec_vnode": "(n1:ncpus=2)+(n2:ncpus=1)",
		"mem": "2kb", "ncpus": "3", "account": null, "simulation_time_hours": 99}`)

	attempt := job.Attempt{Created: "1788220000", Start: "1788220800", Count: "2"}
	testenv.Equal(t, "id", run.ID, job.RunID(source, "7", attempt))
	testenv.Equal(t, "outcome", run.Outcome, job.Completed)
	testenv.Equal(t, "hosts", run.Hosts, []string{"n1", "n2"})
	testenv.Equal(t, "core-hours", run.CoreHours(job.Always), 3*2)
	testenv.Equal(t, "resources", run.Resources, job.Resources{
		{Name: "mem", Used: job.Value{Kind: job.Bytes, Text: "2kb", Amount: 2048}},
		{Name: "ncpus", Requested: job.Value{Kind: job.Count, Text: "3", Amount: 3}},
	})
	testenv.Equal(t, "a null", run.Attrs.Get("account"), "")

	failed, _ := read(t, `{"job_id": "7", "end": 5, "Exit_status": 1}`)
	testenv.Equal(t, "another outcome", failed.Outcome, job.Failed)
}

func TestAPriceThatCannotBeTrueIsNoCost(t *testing.T) {
	const noPrice = "EDH's document has no price, and the run is not in the log"
	for fields, want := range map[string]string{
		`"start": 1, "estimated_price_reserved": 1`:     noPrice,
		`"start": 1, "estimated_price_ondemand": -1`:    noPrice,
		`"start": 1, "estimated_price_ondemand": 1e12`:  noPrice,
		`"start": 1, "estimated_price_ondemand": "NaN"`: noPrice,
		`"start": 0, "estimated_price_ondemand": 1`:     "the log gives no start time",
	} {
		_, bill := read(t, `{"job_id": "7", "end": 5, `+fields+`}`)
		testenv.Equal(t, fields, fmt.Sprint(bill.Unpriced), want)
		testenv.Equal(t, fields+" charges", bill.Charges, nil)
	}
}

func TestEvenTheSignOfAZeroPriceIsKept(t *testing.T) {
	_, bill := read(t, `{"job_id": "7", "start": 1, "end": 5, "estimated_price_ondemand": -0.0}`)
	testenv.Equal(t, "cost", fmt.Sprint(bill.Cost), "-0")
}

func TestOnlyEDHsOwnEstimatesAreAdopted(t *testing.T) {
	_, bill := read(t, `{"job_id": "7", "end": 5, "cost": 1, "estimated_price_mine": 2, "estimated_price_reserved": 3}`)
	testenv.Equal(t, "estimates", bill.Adopted, job.Amounts{{Name: "estimated_price_reserved", Value: 3}})
}

func TestADocumentThatDescribesNoRunIsAnError(t *testing.T) {
	for _, data := range []string{``, `[]`, `null`, `{"end": 5}`, `{"job_id": "7"}`, `{"job_id": "7", "end": "soon"}`} {
		if _, _, err := edh.Read(source, []byte(data)); err == nil {
			t.Errorf("%s was adopted", data)
		}
	}
}
