package acceptance_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// runCases has, for each log of testdata/run-cases, fields of its runs in the order in which they end.
// A field without a value must be absent.
var runCases = map[string][]string{
	"exclusive-node":         {"core_hours=8 cost=208"},
	"torque-gpu-forms":       slices.Repeat([]string{"cost=204 requested.ngpus=2"}, 6),
	"torque-gpu-mixed-nodes": {"cost=220"},
	"torque-gpu-usage":       nil,
	"cray-width":             {"core_hours=64 cost=64"},
	"no-exec-host":           {"core_hours=28 cost=28"},
	"pruned-instances":       {"cost=624"},
	"refused-starts-pay-boot": append(
		[]string{"outcome=requeued cost=0.1"}, slices.Repeat([]string{"outcome=requeued cost=0"}, 9)...),
	"restart-in-same-second":      {"outcome=completed core_hours=40", "outcome=completed core_hours=80"},
	"torque-checkpoint-then-qdel": {"core_hours=80"},
	"torque-end-after-rerun-or-abort": {
		"job_id=2 Exit_status=265 core_hours=8.067", "job_id=1 outcome=completed core_hours=80",
	},
	"torque-qdel-without-end":      {"outcome=deleted core_hours=8"},
	"suspension-of-an-earlier-run": {"outcome=lost cost=", "outcome=completed core_hours=100"},
	"moved-job":                    {"outcome=completed core_hours=96"},
	"watts-as-words":               {"GPU_energyConsumed=27.84W used.GPU_energyConsumed="},
}

// runningCases are the only ones that leave something running, with its GPUs.
var runningCases = map[string]float64{"torque-gpu-usage": 4}

func runCaseFile(name ...string) string {
	return testenv.Testdata(append([]string{"run-cases"}, name...)...)
}

// runCaseFiles are in the order in which their servers began them.
func runCaseFiles(name string) []string {
	if name != "moved-job" {
		return []string{runCaseFile(name + ".log")}
	}
	return []string{
		runCaseFile(name, "server-b-1.log"), runCaseFile(name, "server-a.log"), runCaseFile(name, "server-b-2.log"),
	}
}

// pricingOf names the setting by which a case is priced, and its file.
func pricingOf(name string) [2]string {
	if name == "pruned-instances" || name == "refused-starts-pay-boot" {
		return [2]string{"prices", runCaseFile("prices.csv")}
	}
	return [2]string{"config", runCaseFile("site.yaml")}
}

// expectRuns compares job documents with a case's. Numbers are rounded to three places.
func expectRuns(t *testing.T, name string, documents []string) {
	t.Helper()
	if len(documents) != len(runCases[name]) {
		t.Errorf("%s has %d runs, not %d", name, len(documents), len(runCases[name]))
		return
	}
	for i, expected := range runCases[name] {
		fields, err := document.Decode([]byte(documents[i]))
		testenv.Must(t, err)
		for pair := range strings.FieldsSeq(expected) {
			field, want, _ := strings.Cut(pair, "=")
			got := strings.Join(fields.Values(field), "+")
			if number, err := strconv.ParseFloat(got, 64); err == nil {
				got = fmt.Sprint(math.Round(number*1000) / 1000)
			}
			testenv.Equal(t, fmt.Sprintf("%s: %s of run %d", name, field, i+1), got, want)
		}
	}
}

func TestEachRunCaseIsChargedRightly(t *testing.T) {
	t.Parallel()
	logs, err := filepath.Glob(runCaseFile("*.log"))
	testenv.Must(t, err)
	testenv.Equal(t, "cases, with the folder moved-job", len(runCases), len(logs)+1)
	for name := range runCases {
		pricing := pricingOf(name)
		s := newSite(t).set(pricing[:]...)
		files := runCaseFiles(name)
		documents := s.run(append([]string{"convert", "--to", "jobs"}, files...)...)
		expectRuns(t, name, slices.Collect(strings.Lines(documents)))

		var running int
		var gpus float64
		for _, usage := range s.usage(append([]string{"convert", "--to", "usage"}, files...)...) {
			running += usage.Running + usage.Suspended
			gpus += usage.Resources["ngpus"]
		}
		wantGPUs, isRunning := runningCases[name]
		testenv.Equal(t, name+": something runs", running > 0, isRunning)
		testenv.Equal(t, name+": GPUs in use", gpus, wantGPUs)
	}
}

// appendPart writes one of so many parts of a case's lines, and returns how many that were.
func (s *site) appendPart(name string, part, parts int) int {
	type line struct{ file, text string }
	var lines []line
	for _, path := range runCaseFiles(name) {
		for text := range strings.Lines(testenv.Read(s.t, path)) {
			lines = append(lines, line{filepath.Base(path), text})
		}
	}
	lines = lines[len(lines)*part/parts : len(lines)*(part+1)/parts]
	for _, l := range lines {
		s.appendLog(l.file, l.text)
	}
	return len(lines)
}

func TestRunCasesComeOutTheSameThroughKafkaAndReplay(t *testing.T) {
	t.Parallel()
	byPricing := map[[2]string][]string{}
	for name := range runCases {
		byPricing[pricingOf(name)] = append(byPricing[pricingOf(name)], name)
	}
	for pricing, names := range byPricing {
		t.Run(pricing[0], func(t *testing.T) {
			t.Parallel()
			hub := newSite(t).set(pricing[:]...).onServices()
			sites := map[string]*site{}
			for _, name := range names {
				sites[name] = hub.sibling()
			}
			hub.sendWithKills(sites)
			for name, s := range sites {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					s.t = t
					s.checkRunCase(name)
				})
			}
		})
	}
}

// sendWithKills makes each case a cluster. Every stage is killed between a guess and the end that corrects it.
func (s *site) sendWithKills(clusters map[string]*site) {
	s.run("topology")
	admin := kadm.NewClient(s.kafka())
	const parts = 3
	var written int
	var stages []*process
	for part := range parts {
		for _, stage := range stages {
			stage.kill()
		}
		stages = []*process{s.start("process"), s.start("sink", "opensearch")}
		for name, cluster := range clusters {
			if lines := cluster.appendPart(name, part, parts); lines > 0 {
				written += lines
				stages = append(stages, cluster.start("produce"))
			}
		}
		testenv.Eventually(s.t, fmt.Sprint(written, " events, and the sink"), func() bool {
			isProcessed := s.ends(admin, "events") >= int64(written) &&
				strings.Count(s.run("watch", "events", "--once"), "\n") == written
			return isProcessed && s.committed(admin, "opensearch") == s.ends(admin, "jobs")
		})
	}
}

func (s *site) checkRunCase(name string) {
	testenv.Eventually(s.t, "the usage of convert", func() bool { return s.checkUsage() == nil })
	if len(runCases[name]) == 0 {
		return
	}
	testenv.Eventually(s.t, "the documents of convert", func() bool { return s.checkIndex() == nil })
	s.run("replay")
	testenv.Must(s.t, s.checkIndex())
}
