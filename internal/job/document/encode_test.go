package document_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

var envelope = schemas.Envelope{SchemaVersion: 1, Cluster: "hpc", Scheduler: "pbs", Stream: "s", Seq: 9}

// sixHours began at midnight on 1 September 2026, UTC, on four CPUs.
func sixHours() *job.Run {
	run := &job.Run{ID: "abc", JobID: "7.head", Outcome: job.Completed, Start: 1788220800, End: 1788242400}
	run.Phases = []job.Phase{{Span: run.Span(), Allocation: job.Allocation{CPUs: 4}}}
	return run
}

func encode(t *testing.T, run *job.Run, bill job.Bill) []byte {
	classes, err := nodeclass.New(nodeclass.Nodes{Classes: []nodeclass.Class{
		{Name: "std", Hosts: []string{"n*"}}, {Name: "gpu", Hosts: []string{"g*"}},
	}})
	testenv.Must(t, err)
	return document.Encode(envelope, run, &bill, classes)
}

// checkFields compares the JSON of some fields. An empty text stands for one that must be absent.
func checkFields(t *testing.T, run *job.Run, bill job.Bill, want map[string]string) {
	t.Helper()
	fields, err := document.Decode(encode(t, run, bill))
	testenv.Must(t, err)
	for name, value := range want {
		testenv.Equal(t, name, string(fields[name]), value)
	}
}

func text(name, value string) job.Resource {
	return job.Resource{Name: name, Requested: job.Value{Kind: job.Text, Text: value}}
}

func count(name string, amount float64) job.Resource {
	return job.Resource{Name: name, Requested: job.Value{Kind: job.Count, Text: "n", Amount: amount}}
}

func TestADocumentByteForByte(t *testing.T) {
	run := sixHours()
	run.Queued = 1788220740
	run.Suspensions = []job.Span{{From: run.Start, To: run.Start + 3600}}
	run.Hosts = []string{"n2", "g1", "n1", `n"3`}
	run.Attrs = job.Attrs{
		{Key: "user", Value: "ada"}, {Key: "account", Value: `a "b"`}, {Key: "qtime", Value: "1788220740"},
		{Key: "start", Value: "1788220800"}, {Key: "Exit_status", Value: "0"},
	}
	run.Resources = job.Resources{text("edh_application", "lsdyna"), {
		Name:      "mem",
		Requested: job.Value{Kind: job.Bytes, Text: "1mb", Amount: 1 << 20},
		Used:      job.Value{Kind: job.Bytes, Text: "2kb", Amount: 2048},
	}}
	bill := job.Bill{
		Source: job.FromSiteRates, Cost: 3, Currency: "EUR", Labels: job.Attrs{{Key: "department", Value: `R "&" D`}},
		Charges: job.Charges{{Item: job.CoreHours, Quantity: 20, Rate: 0.15, Amount: 3}},
	}

	// The job_uuid is from: printf 7_hpc_2026-09-01T06:00:00 | base64
	const want = `{"schema_version":1,"cluster":"hpc","scheduler":"pbs","stream":"s","seq":9,
		"run_id":"abc","job_id":"7","soca_cluster_id":"hpc","outcome":"completed",
		"job_uuid":"N19ocGNfMjAyNi0wOS0wMVQwNjowMDowMA==",
		"user":"ada","account":"a \"b\"","qtime":1788220740,"Exit_status":0,"edh_application":"lsdyna","mem":"2kb",
		"qtime_iso":"2026-08-31T23:59:00","start":1788220800,"end":1788242400,
		"start_iso":"2026-09-01T00:00:00","end_iso":"2026-09-01T06:00:00",
		"wait_seconds":60,"suspend_count":1,"suspended_seconds":3600,
		"simulation_time_seconds":21600,"simulation_time_minutes":360.0,"simulation_time_hours":6.0,
		"simulation_time_days":0.25,"core_hours":20.0,
		"requested":{"mem":1048576},"used":{"mem":2048},"mem_kb":2,
		"exec_nodes":["n2","g1","n1"],"node_classes":["gpu","std"],"cost":3.0,"price_source":"site_rate",
		"qstream":{"gpu_hours":0.0,"currency":"EUR",
		"charges":[{"item":"core-hours","quantity":20.0,"rate":0.15,"amount":3.0}],
		"labels":{"department":"R \"\u0026\" D"}}}`
	first := encode(t, run, bill)
	encode(t, sixHours(), job.Bill{}) // must not write over the first
	testenv.Equal(t, "the document", string(first), strings.ReplaceAll(want, "\n\t\t", ""))
	testenv.Equal(t, "a second time", string(encode(t, run, bill)), string(first))
}

func TestASitesNameNeverTakesOneOfOurFields(t *testing.T) {
	run := sixHours()
	run.Attrs = job.Attrs{
		{Key: "user", Value: "ada"}, {Key: "alt_id", Value: "server's"},
		{Key: "cost", Value: "1"}, {Key: "Exit_status", Value: "odd"}, {Key: "end", Value: "soon"},
	}
	run.Resources = job.Resources{
		text("resource_user", "b"), text("user", "a"), text("alt_id", "site's"), text("cost", "2"),
		text("_id", "c"), text("a.b", "d"), text("nodect", "many"), text("no key", "e"),
		text(strings.Repeat("k", 201), "f"),
	}
	checkFields(t, run, job.Bill{Unpriced: errors.New("why")}, map[string]string{
		"user": `"ada"`, "resource_user": `"a"`, "resource_resource_user": `"b"`,
		"alt_id": `"server's"`, "resource_alt_id": `"site's"`,
		"cost": "", "resource_cost": `"2"`, "resource_resource_cost": `"1"`,
		"Exit_status": "", "resource_Exit_status": `"odd"`,
		"nodect": "", "resource_nodect": `"many"`,
		"end": "1788242400", "resource_end": `"soon"`,
		"resource__id": `"c"`, "a:b": `"d"`,
		// What follows the tilde is the start of the whole name's SHA-256.
		"no~a199dc8cce54d853":                          `"e"`,
		strings.Repeat("k", 200) + "~ebf0ead0a3b837bc": `"f"`,
	})
}

func TestResourcesThatEDHNamesGetItsNamesAndTypes(t *testing.T) {
	run := sixHours()
	run.PerChunk = job.Attrs{{Key: "mpiprocs", Value: "4"}}
	run.Resources = job.Resources{text("mpiprocs", "8"), text("nodect", "2"), text("instance_type", "a")}
	checkFields(t, run, job.Bill{}, map[string]string{
		"mpiprocs": "4", "resource_mpiprocs": "", "nodect": "2", "instance_types": `"a"`, "instance_type": "",
	})
	run.Resources = append(run.Resources, text("instance_types", "b"))
	checkFields(t, run, job.Bill{}, map[string]string{"instance_types": `"b"`, "instance_type": `"a"`})
}

func TestEveryAmountIsValidJSON(t *testing.T) {
	run := sixHours()
	run.Resources = job.Resources{
		count("a.b", 2), count("half", 0.5), count("huge", 1e20), count("inf", math.Inf(1)), count("nan", math.NaN()),
		{Name: "mem", Used: job.Value{Kind: job.Seconds, Amount: 2048}},
		{Name: "vmem", Used: job.Value{Kind: job.Bytes, Amount: 1e30}},
	}
	checkFields(t, run, job.Bill{}, map[string]string{
		"requested": `{"a:b":2,"half":0.5,"huge":1e+20}`, "mem_kb": "", "vmem_kb": "",
	})
}

func TestARunWithImpossibleTimesHasNoDuration(t *testing.T) {
	run := sixHours()
	run.Start = 0
	run.End = 1 << 40
	checkFields(t, run, job.Bill{}, map[string]string{
		"start": "0", "start_iso": `"1970-01-01T00:00:00"`, "end": "1099511627776", "end_iso": "",
		"wait_seconds": "", "simulation_time_seconds": "", "core_hours": "",
	})
}

func TestABillHasEDHsFieldsOnlyWhereTheyApply(t *testing.T) {
	const root, lustre = "estimated_price_storage_root_size", "estimated_price_fsx_lustre"
	checkFields(t, sixHours(), job.Bill{
		Source:   job.FromOnDemand,
		Cost:     8,
		OnDemand: &job.Estimate{Instances: 8, Total: 9},
		Reserved: &job.Estimate{Instances: 4, Total: 5},
	}, map[string]string{
		"estimated_price_ec2_ondemand": "8.0", "estimated_price_ondemand": "9.0",
		"estimated_price_ec2_reserved": "4.0", "estimated_price_reserved": "5.0",
		root: "0", "cost": "8.0", "price_source": `"on_demand"`, "unpriced_reason": "",
	})
	checkFields(t, sixHours(), job.Bill{
		Cost: 9, Storage: job.Charges{{Item: job.RootDisk, Amount: 1}},
	}, map[string]string{root: "1.0", lustre: "0", "estimated_price_ondemand": "", "cost": "9.0"})
	checkFields(t, sixHours(), job.Bill{
		Unpriced: errors.New("why"),
		Adopted:  job.Amounts{{Name: root, Value: 0.5}},
	}, map[string]string{root: "0.5", lustre: "", "cost": "", "price_source": "", "unpriced_reason": `"why"`})
}
