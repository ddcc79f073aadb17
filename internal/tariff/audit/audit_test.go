package audit_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff/audit"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const site = `
nodes: {classes: [{name: cpu, hosts: ["n*"]}, {name: gpu, hosts: ["g*"]}]}
labels: {department: {from: user, file: people.csv}}
`

var december = job.Span{From: 1796083200, To: 1798761600}

// findings are for December 2026, of two runs of September on a host of the class cpu in the cluster hpc1,
// in the queues normal and low.
func findings(t *testing.T, costs string) string {
	dir := t.TempDir()
	testenv.Write(t, filepath.Join(dir, "people.csv"), "user,department\nada,physics\nbob,chemistry\n")
	cfg, err := config.Load(testenv.Write(t, filepath.Join(dir, "qstream.yaml"), site+"costs: {"+costs+"}"))
	testenv.Must(t, err)
	prices, err := tarifffiles.Load(cfg.Tariff())
	testenv.Must(t, err)

	a := audit.New(prices, december)
	testenv.Equal(t, "findings before any run", a.Findings(), nil)
	for _, queue := range []string{"normal", "low"} {
		run := &job.Run{Source: job.Source{Cluster: "hpc1"}, Start: 1788220800}
		run.Queue = queue
		run.Attrs = job.Attrs{{Key: "user", Value: "ada"}, {Key: "project", Value: "wing"}}
		run.Phases = []job.Phase{{Allocation: job.Allocation{
			Hosts:  []job.Host{{Name: "n1", Weight: 1, TotalWeight: 1}},
			Shared: job.Amounts{{Name: "ncpus", Value: 1}, {Name: "lsdyna_lic", Value: 2}},
		}}}
		a.Observe(run, prices.LabelsOf(run))
	}
	var text strings.Builder
	for _, finding := range a.Findings() {
		fmt.Fprintf(&text, "%s Mistake: %v.\n", finding.Text, finding.IsMistake)
	}
	return text.String()
}

func TestARuleThatCannotApplyIsNamedWithWhatWasMeant(t *testing.T) {
	for costs, want := range map[string][]string{
		"rates: [{resource_hour: {lsdyna_licence: 1}}]": {
			`resource "lsdyna_licence"`, `is "lsdyna_lic". Mistake: true`,
		},
		"rates: [{queue: lwo, core_hour: 1}]":           {`queue "lwo"`, `is "low". Mistake: true`},
		"rates: [{cluster: HPC1, core_hour: 1}]":        {`cluster "HPC1"`, `is "hpc1". Mistake: true`},
		"factors: [{project: wings, factor: 0.5}]":      {`project "wings"`, `is "wing". Mistake: true`},
		"factors: [{department: chemistri, factor: 2}]": {`department "chemistri"`, `is "chemistry". Mistake: true`},
		"factors: [{queue: express, factor: 2}]":        {`queue "express"`, `is "normal". Mistake: false`},
		"rates: [{class: gpu, gpu_hour: 1}]":            {`class "gpu"`, "Mistake: false"},

		"rates: [{cluster: hpc1, core_hour: 1}, {cluster: hpc2, core_hour: 2}]": {`cluster "hpc2"`, "Mistake: false"},
		"rates: [{class: cpu, core_hour: 2}, {queue: low, core_hour: 1}]": {
			"The rate for queue low never applies", "the rate for class cpu", "give the queue a factor. Mistake: true",
		},
		"rates: [{class: cpu, core_hour: 2}, {queue: low, core_hour: 1, effective_from: 2030-01-01}]": {
			"The rate for queue low from 2030-01-01 never applies", "Mistake: false",
		},
		"rates: [{queue: low, core_hour: 1}, {class: cpu, core_hour: 2, effective_from: 2026-11-01}]": {
			"The rate for queue low never applies", "Mistake: true",
		},
		"rates: [{resource_hour: {lsdyna_lic: 1}}, {resource_hour: {lsdyna_licc: 2}, effective_from: 2026-12-01}]": {
			`resource "lsdyna_licc"`, "Mistake: true",
		},
		"rates: [{resource_hour: {LSDYNA_tokens: 1}}]":                         {"Mistake: true"},
		"factors: [{queue: lowprio, factor: 0.5}]":                             {`is "low". Mistake: true`},
		"factors: [{queue: lowprio, factor: 0.5, effective_from: 2027-01-01}]": {`is "low". Mistake: false`},
		"factors: [{queue: low, department: chemistry, factor: 0.5}]":          {"No run has all that the factor for"},
	} {
		got := findings(t, costs)
		testenv.Contains(t, got, want...)
		testenv.Equal(t, "findings of "+costs, strings.Count(got, "\n"), 1)
	}
}

func TestSoundRulesAreNotReported(t *testing.T) {
	for _, costs := range []string{
		"rates: [{class: cpu, core_hour: 2}, {core_hour: 1}]",
		"rates: [{class: cpu, core_hour: 2}, {class: cpu, queue: low, core_hour: 1}]",
		"rates: [{class: cpu, core_hour: 2}, {queue: low, resource_hour: {lsdyna_lic: 1}}]",
		"rates: [{queue: low, core_hour: 1}, {queue: low, core_hour: 2, effective_from: 2020-01-01}]",
		"rates: [{core_hour: 1}, {class: cpu, core_hour: 2, effective_from: 2030-01-01}]",
		"factors: [{outcome: lost, factor: 0}, {department: chemistry, factor: 0.5}, {queue: low, factor: 0.5}]",
	} {
		testenv.Equal(t, costs, findings(t, costs), "")
	}
}
