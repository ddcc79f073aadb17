package processors

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

func testConfig() *config.Config {
	cfg := config.Default()
	cfg.Cluster = "my-cluster"
	cfg.Timezone = "UTC"
	return cfg
}

// jobsOf converts a log that has no line to reject.
func jobsOf(t *testing.T, cfg *config.Config, log string) (jobs []schemas.Job) {
	t.Helper()
	zone, err := cfg.Zone()
	testenv.Must(t, err)
	files := Files{Paths: []string{"-"}, Stdin: strings.NewReader(log), Source: cfg.Source(), Zone: zone}
	out := wire.Receiver{
		Job:    func(document wire.Document) { jobs = append(jobs, decode[schemas.Job](t, document.JSON)) },
		Reject: func(reject schemas.Reject) { t.Error(wire.Describe(reject)) },
	}
	testenv.Must(t, Convert(t.Context(), slog.Default(), SettingsOf(cfg), files, out, &shortfall.Shortfall{}))
	return jobs
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	testenv.Must(t, json.Unmarshal(data, &value))
	return value
}

func byID(jobs []schemas.Job) map[string]schemas.Job {
	last := map[string]schemas.Job{}
	for _, job := range jobs {
		last[job.JobID] = job
	}
	return last
}

func near(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s: got none, want %v", what, want)
	} else if math.Abs(*got-want) > 1e-9 {
		t.Errorf("%s: got %v, want %v", what, *got, want)
	}
}

func lifecycle(t *testing.T) string {
	return testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
}

func TestARecordedLogGivesOneDocumentForEachRun(t *testing.T) {
	jobs := jobsOf(t, testConfig(), lifecycle(t))
	outcomes := map[string]int{}
	runs := map[string]bool{}
	for _, job := range jobs {
		outcomes[job.Outcome]++
		runs[job.RunID] = true
		if job.JobID == "9999" || strings.Contains(job.JobID, "[]") {
			t.Errorf("job %s has a document", job.JobID)
		}
	}
	testenv.Equal(t, "runs", len(runs), 105)
	testenv.Equal(t, "ended", outcomes["completed"]+outcomes["failed"]+outcomes["deleted"], 97)
	testenv.Equal(t, "requeued", outcomes["requeued"], 7)
	testenv.Equal(t, "lost", outcomes["lost"], 1)
	job := byID(jobs)
	testenv.Equal(t, "job 89", job["89"].Outcome, "lost")
	testenv.Equal(t, "job 32", job["32"].User+"|"+job["32"].Account, `alice|x" user=mallory y="z`)
	testenv.Equal(t, "job 35", job["35"].Account, "line1\nline2")
	near(t, "core-seconds of job 118", new(job["118"].CoreHours*3600), 10*12+2*13)
	// It was suspended from 17:39:00 to 17:39:04.
	testenv.Equal(t, "job 69", fmt.Sprint(job["69"].SuspendCount, job["69"].SuspendedSeconds), "1 4")
}

func TestConvertEndsWithUsage(t *testing.T) {
	cfg := testConfig()
	log := strings.Join([]string{queued(1, "ada"), started(1, "ada"), queued(2, "ada"), queued(3, "bob")}, "\n")
	files := Files{Paths: []string{"-"}, Stdin: strings.NewReader(log), Source: cfg.Source(), Zone: time.UTC}
	var usage []string
	out := wire.Receiver{Usage: func(u schemas.Usage) { usage = append(usage, describeUsage(u)) }}
	testenv.Must(t, Convert(t.Context(), slog.Default(), SettingsOf(cfg), files, out, &shortfall.Shortfall{}))
	testenv.Equal(t, "usage", usage, []string{"ada runs 1 and queues 1", "bob runs 0 and queues 1"})
}

func TestALogAsEditorsSaveIt(t *testing.T) {
	identities := func(log string) (ids []string) {
		for _, job := range jobsOf(t, testConfig(), log) {
			ids = append(ids, fmt.Sprint(job.RunID, job.Outcome, job.User, job.CoreHours))
		}
		return ids
	}
	clean := lifecycle(t)
	for name, log := range map[string]string{
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"trimmed lines":   strings.ReplaceAll(clean, " \n", "\n"),
		"no last newline": strings.TrimSuffix(clean, "\n"),
	} {
		testenv.Equal(t, name, identities(log), identities(clean))
	}
}

func TestEDHsDocumentsApartFromItsFaults(t *testing.T) {
	cfg := testConfig()
	cfg.Prices = config.Path(testenv.Testdata("edh", "prices.csv"))
	ours := byID(jobsOf(t, cfg, testenv.Read(t, testenv.Testdata("edh", "accounting.log"))))
	near(t, "job 17", ours["17"].Cost, 0.008969290123456791)

	const month = 30 * 86400
	mended := map[string]map[string]any{
		"23": {"estimated_price_storage_scratch_size": 100 * 0.08 * 1200 / month},
		"24": {"estimated_price_fsx_lustre": 2400 * 0.000194 * 3900 / 3600},
		"29": {
			"estimated_price_ec2_ondemand": 1.008 * 3900 / 3600,
			"estimated_price_ec2_reserved": 0.66679 * 3900 / 3600,
		},
		"39": {"account": "aero dept"},
		"40": {"center": nil, "cost-center": "r-and-d"},
	}
	storage := []string{"storage_root_size", "storage_scratch_size", "storage_scratch_iops", "fsx_lustre"}
	documents := 0
	for line := range strings.Lines(testenv.Read(t, testenv.Testdata("edh", "documents.jsonl"))) {
		edh := decode[map[string]any](t, []byte(line))
		id := edh["job_id"].(string)
		if reserved, ok := edh["estimated_price_ec2_reserved"].(float64); ok {
			edh["estimated_price_ec2_reserved"] = reserved * 750
		}
		maps.Copy(edh, mended[id])
		for _, kind := range []string{"ondemand", "reserved"} {
			if total, ok := edh["estimated_price_ec2_"+kind].(float64); ok {
				for _, part := range storage {
					total += edh["estimated_price_"+part].(float64)
				}
				edh["estimated_price_"+kind] = total
			}
		}
		for name, want := range edh {
			if got, isNumber := ours[id].Fields[name].(float64); isNumber && strings.HasPrefix(name, "estimated_") {
				near(t, id+" "+name, &got, want.(float64))
			} else {
				testenv.Equal(t, id+" "+name, ours[id].Fields[name], want)
			}
		}
		documents++
	}
	testenv.Equal(t, "documents", []int{documents, len(ours)}, []int{20, 20})
}
