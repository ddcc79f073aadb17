package acceptance_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// These tests hold this build to what the first release printed, accepted and stored.

var recording = flag.Bool("record", false, "write the release's files from TESTENV_BINARY")

func releaseFile(name string) string { return testenv.Testdata("release-50742f0", name) }

// released returns a file of the release. When recording, it first writes what this build gave.
func released(t *testing.T, name, now string) string {
	isPacked := strings.HasSuffix(name, ".gz")
	if *recording {
		if isPacked {
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, err := io.WriteString(packer, now)
			testenv.Must(t, err)
			testenv.Must(t, packer.Close())
			now = packed.String()
		}
		testenv.Write(t, releaseFile(name), now)
	}
	text := testenv.Read(t, releaseFile(name))
	if !isPacked {
		return text
	}
	unpacker, err := gzip.NewReader(strings.NewReader(text))
	testenv.Must(t, err)
	unpacked, err := io.ReadAll(unpacker)
	testenv.Must(t, err)
	return string(unpacked)
}

func releaseSite(t *testing.T) *site {
	s := newSite(t).set("config", releaseFile("site.yaml"), "cluster", "")
	s.cluster = "pinned"
	return s
}

var recordedLogs = map[string]string{
	"lifecycle":  testenv.Testdata("openpbs", "lifecycle"),
	"four-users": testenv.Testdata("openpbs", "four-users", "20261225"),
	"midnight":   testenv.Testdata("openpbs", "midnight"),
	"edh":        testenv.Testdata("edh", "accounting.log"),
	"sample":     testenv.Root("examples", "logs"),
}

// corrections are the fields that the release had wrong, by run_id.
var corrections = map[string]map[string]any{
	// Job 44 of the lifecycle asked for 8 CPUs with place=excl. Its S record says that it held 40, for 2 seconds.
	"ca8a74a38b334f3fef3d24b156a3ea90": {"core_hours": json.Number("0.022222222222222223")},
}

func TestTheReleasesMessagesKeepTheirFields(t *testing.T) {
	t.Parallel()
	s := releaseSite(t)
	for name, log := range recordedLogs {
		for _, kind := range []string{"events", "jobs", "usage"} {
			now := s.run("convert", "--to", kind, log)
			then := released(t, fmt.Sprintf("output/%s.%s.jsonl.gz", name, kind), now)
			got, want := slices.Collect(strings.Lines(now)), slices.Collect(strings.Lines(then))
			if len(got) != len(want) {
				t.Errorf("%s: %d %s, not %d", name, len(got), kind, len(want))
				continue
			}
			for i := range want {
				if field := changedField(fieldsOf(t, got[i]), corrected(fieldsOf(t, want[i]))); field != "" {
					t.Errorf("%s: %s differs in line %d of the %s:\n got %swant %s",
						name, field, i+1, kind, got[i], want[i])
					break
				}
			}
		}
	}
}

func fieldsOf(t testing.TB, message string) (fields map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(message))
	decoder.UseNumber() // so that 2.0 is not 2
	testenv.Must(t, decoder.Decode(&fields))
	return fields
}

// corrected puts the right values into a message of the release.
func corrected(fields map[string]any) map[string]any {
	if id, isRun := fields["run_id"].(string); isRun && !*recording {
		maps.Copy(fields, corrections[id])
	}
	return fields
}

// changedField names a field that a message has lost or changed. It may have gained others.
func changedField(now, then map[string]any) string {
	for name, value := range then {
		if !reflect.DeepEqual(now[name], value) {
			return name
		}
	}
	return ""
}

func TestTheReleasesReportsAreTheSame(t *testing.T) {
	t.Parallel()
	s := releaseSite(t).set("costs_exclusive", "requested") // the release's figure for job 44: see corrections
	for name, log := range recordedLogs {
		now := s.run("report", "--by", "user,outcome", log) +
			s.run("report", "--by", "end_day,edh_application", "--format", "csv", log) +
			s.run("report", "--by", "node_classes,requested.ncpus", "--where", "outcome!=requeued",
				"--format", "json", log)
		then := released(t, "output/"+name+".report.txt", now)
		testenv.Equal(t, name, testenv.WithoutLastDigits(now), testenv.WithoutLastDigits(then))
	}
}

func TestTheReleasesFlagsRemain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	flagLine := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)( \S+)?  `)
	var now []string
	for _, command := range []string{
		"demo", "run", "report", "convert", "watch", "setup", "doctor", "prices fetch", "replay",
		"topology", "produce", "process", "sink opensearch", "sink qalter", "serve", "version",
	} {
		for _, match := range flagLine.FindAllStringSubmatch(s.run(append(strings.Fields(command), "--help")...), -1) {
			line := command + " " + match[1]
			if match[2] != "" {
				line += " VALUE"
			}
			now = append(now, line+"\n")
		}
	}
	for line := range strings.Lines(released(t, "flags.txt", strings.Join(now, ""))) {
		if !slices.Contains(now, line) {
			t.Error("this is no longer accepted:", line)
		}
	}
}

func TestTheReleasesSettingsRemain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	packaged := testenv.Read(t, releaseFile("packaged.yaml"))
	// The file has each setting as a comment.
	everySetting := regexp.MustCompile(`(?m)^#( *(?:- )?[a-z_]+:(?: .*)?)$`).ReplaceAllString(packaged, "$1")
	testenv.Contains(t, everySetting, "\n  calls_per_minute:", "\n      resource_hour:")
	s.file("kafka-password", "a")
	s.file("opensearch-password", "b")
	s.set("prices", releaseFile("prices.csv"))
	for _, text := range []string{packaged, everySetting} {
		jobs := s.with("config", s.file("qstream.yaml", text)).run("convert", "--to", "jobs", recordedLogs["edh"])
		testenv.Contains(t, jobs, `"cost":`)
	}
}

func TestTheReleasesMetricsRemain(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	s := newSite(t).onServices().withStandIn("tclsh")
	s.set("listen", address, "prices", releaseFile("prices.csv"), "gate", "true", "gate_dir", s.dir+"/gate")
	s.log("S 1 ada", "E 1 ada", "Q 2 ada")
	s.appendLog("20261225", "12/25/2026 10:00:00;S;3.pbs1;user=bob start=1 Resource_List.ncpus=1 \n")
	s.start("run")
	s.awaitValues(map[string]int{"2": 0})
	s.awaitCount(1)
	// A metric is its name, its type and the names of its labels.
	metricLines := regexp.MustCompile(`# TYPE (qstream_\w+ \w+)\n\w+(\{.*\})?`)
	labelValue := regexp.MustCompile(`="[^"]*"`)
	metrics := func() (all []string) {
		for _, match := range metricLines.FindAllStringSubmatch(get(address, "/metrics"), -1) {
			all = append(all, match[1]+" "+labelValue.ReplaceAllString(match[2], "")+"\n")
		}
		return all
	}
	testenv.Eventually(t, "the lag", func() bool {
		return strings.Contains(get(address, "/metrics"), "qstream_lag_seconds")
	})
	want := slices.Collect(strings.Lines(released(t, "metrics.txt", strings.Join(metrics(), ""))))
	defer func() { t.Log("missing:", want) }()
	testenv.Eventually(t, "every metric", func() bool {
		now := metrics()
		want = slices.DeleteFunc(want, func(metric string) bool { return slices.Contains(now, metric) })
		return len(want) == 0
	})
}
