package acceptance_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// mergedCases are the run cases that the release recorded. In the ids of its jobs, a case's place comes first.
var mergedCases = []string{
	1: "exclusive-node", 2: "restart-in-same-second", 3: "torque-end-after-rerun-or-abort",
	4: "torque-checkpoint-then-qdel", 5: "torque-qdel-without-end", 6: "suspension-of-an-earlier-run",
	7: "moved-job", 8: "cray-width", 9: "no-exec-host", 10: "torque-gpu-forms", 11: "torque-gpu-mixed-nodes",
}

// mergedRunCases is one log of them all, in order of time.
func mergedRunCases(t *testing.T) (lines []string, runs int) {
	for i, name := range mergedCases[1:] {
		runs += len(runCases[name])
		for _, file := range runCaseFiles(name) {
			for line := range strings.Lines(testenv.Read(t, file)) {
				fields := strings.SplitN(line, ";", 3)
				lines = append(lines, fmt.Sprintf("%s;%s;%d0%s", fields[0], fields[1], i+1, fields[2]))
			}
		}
	}
	const stampLength = len("09/01/2026 10:00:00")
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(a[:stampLength], b[:stampLength]) })
	return lines, runs
}

func correctedSite(t *testing.T, cluster string) *site {
	s := newSite(t).onServices().set("config", runCaseFile("site.yaml"), "cluster", cluster)
	s.cluster = cluster
	return s
}

func TestAReplayCorrectsTheReleasesIndex(t *testing.T) {
	t.Parallel()
	s := correctedSite(t, "replayed")
	lines, runs := mergedRunCases(t)
	s.writeLog("20260901", strings.Join(lines, ""))
	s.runRelease(t, "stored-run-cases.json.gz")

	before := s.indexed()
	testenv.Contains(t, s.run("replay", "--dry-run"),
		fmt.Sprintf("would leave %d documents: 2 added, 0 removed", runs),
		`job "101": from completed (1.00 core-hours, $1.00) to completed (8.00 core-hours, $208.00)`,
		`job "501": from no run to deleted (8.00 core-hours, $8.00)`,
		`job "205": from requeued (0.00 core-hours, $0.00) to completed (80.00 core-hours`)
	testenv.Equal(t, "the index after a dry run", s.indexed(), before)

	s.run("replay")
	testenv.Equal(t, "documents", s.count(""), runs)
	testenv.Must(t, s.checkIndex())
}

func TestAnEndCorrectsWhatTheReleaseGuessed(t *testing.T) {
	t.Parallel()
	s := correctedSite(t, "upgraded")
	lines, runs := mergedRunCases(t)
	// The upgrade falls after the records that close runs too early, and before the ends of those runs.
	cut := slices.IndexFunc(lines, func(line string) bool { return line >= "09/01/2026 11:00:30" })
	s.writeLog("20260901", strings.Join(lines[:cut], ""))
	s.runRelease(t, "stored-guesses.json.gz")

	s.appendLog("20260901", strings.Join(lines[cut:], ""))
	s.run("run", "--once")
	testenv.Equal(t, "documents", s.count(""), runs)
	noWait := s.count(`{"query":{"term":{"qstream.queued_seconds":0}}}`)
	testenv.Equal(t, "runs that did not wait, as only the first of job 601", noWait, 1)
	// Job 302 needs the replay: the release's checkpoint does not tell its A from an earlier end.
	for id, cost := range map[string]float64{"301": 80, "204[1]": 40, "401": 80} {
		testenv.Equal(t, "the cost of "+id, s.totalCost(fmt.Sprintf(`{"term":{"job_id.keyword":%q}}`, id)), cost)
	}
	s.run("replay")
	testenv.Must(t, s.checkIndex())
}
