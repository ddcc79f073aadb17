package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// try returns all that a command says, whether or not it fails.
func try(t *testing.T, args ...string) (stdout, stderr string, err error) {
	var out, remarks strings.Builder
	err = newRoot(&out, &remarks, args).ExecuteContext(t.Context())
	return out.String(), remarks.String(), err
}

// writeShortLogs has a run without a price, a bad line, and no log from 22 to 24 December.
func writeShortLogs(t *testing.T) (folder string) {
	folder = t.TempDir()
	testenv.Write(t, filepath.Join(folder, "20261221"), "12/21/2026 10:00:00;Q;1.h;user=ada queue=workq \n")
	testenv.Write(t, filepath.Join(folder, "20261225"), smallLog)
	return folder
}

const missingDays = "3 (2026-12-22 to 2026-12-24)"

func TestWhatATotalLacksIsUnderATableAndApartFromData(t *testing.T) {
	logs := writeShortLogs(t)
	testenv.Write(t, filepath.Join(logs, "notes.txt"), "moved the old logs\n")
	want := []string{"Unpriced runs:", `notes.txt": `, "Rejected lines: 1.", missingDays, `The nearest is "requeued".`}
	for _, format := range reportFormats {
		stdout, stderr, err := try(t, "report", "--by", "user", "--where=outcome!=Requeued", "--format", format, logs)
		testenv.Must(t, err)
		if format == "table" {
			testenv.Contains(t, stdout, want...)
			continue
		}
		testenv.Contains(t, stderr, want...)
		testenv.Equal(t, format+" has remarks", strings.Contains(stdout, "Rejected"), false)
	}
}

func TestAStrictCommandWritesAllAndThenFails(t *testing.T) {
	logs := writeShortLogs(t)
	const lacking = "rejected lines: 1; days without a log: " + missingDays + "; unpriced runs: 1"
	for command, want := range map[string]string{
		"convert --to jobs":    lacking,
		"report --by user":     lacking,
		"report --by user,usr": lacking + "; fields or values that no run has: 1",
	} {
		stdout, _, err := try(t, append(strings.Fields(command), "--strict", logs)...)
		testenv.Equal(t, command, fmt.Sprint(err), want)
		testenv.Contains(t, stdout, "ada")
	}
}

func TestAnEmptyFileStandsForAnIdleDay(t *testing.T) {
	logs := t.TempDir()
	testenv.Write(t, filepath.Join(logs, "20261221"), "12/21/2026 10:00:00;Q;1.h;queue=workq \n")
	testenv.Write(t, filepath.Join(logs, "20261223"), "12/23/2026 10:00:00;Q;2.h;queue=workq \n")
	stdout, _, err := try(t, "report", "--by", "user", "--strict", logs)
	testenv.Equal(t, "error", fmt.Sprint(err), "days without a log: 1 (2026-12-22)")
	testenv.Contains(t, stdout, "touch 20261222")
	testenv.Write(t, filepath.Join(logs, "20261222"), "")
	run(t, "report", "--by", "user", "--strict", logs)
}

func TestAPeriodOutsideTheLogsFailsAStrictReport(t *testing.T) {
	log := testenv.Write(t, filepath.Join(t.TempDir(), "20261221"), "12/21/2026 10:00:00;Q;1.h;queue=workq \n")
	for period, want := range map[string]string{
		"--from 2026-12-22":           "no day of the period has a log",
		"--to 2026-12-21":             "no day of the period has a log",
		"--from 2026-12 --to 2027-01": "<nil>",
	} {
		stdout, _, err := try(t, append(strings.Fields("report --by user --strict "+period), log)...)
		testenv.Equal(t, period, fmt.Sprint(err), want)
		testenv.Contains(t, stdout, "which cover 2026-12-21")
	}
}

func TestAnInputWithNoRecordIsAFailure(t *testing.T) {
	for text, cause := range map[string]string{"": "it is empty", "not a record\n": "every line was rejected"} {
		log := testenv.Write(t, filepath.Join(t.TempDir(), "20261225"), text)
		for _, command := range []string{"convert --to jobs", "report --by user"} {
			stdout, _, err := try(t, append(strings.Fields(command), log)...)
			testenv.Contains(t, fmt.Sprint(err), "no record could be read from "+log, cause)
			testenv.Equal(t, "output", stdout, "")
		}
	}
}

func TestAReportOfTheRawTopicSaysWhatItLacks(t *testing.T) {
	t.Setenv("QSTREAM_BROKERS", strings.Join(kafkatest.StartEmpty(t).Config.Brokers, ","))
	run(t, "run", "--once", "--logs", writeShortLogs(t))
	stdout, stderr, err := try(t, "report", "--by", "user", "--strict")
	testenv.Contains(t, stdout, "Rejected lines: 1.", "Days without a log of pinned", missingDays)
	testenv.Contains(t, stderr, "rejected:")
	testenv.Contains(t, fmt.Sprint(err), "rejected lines: 1", missingDays, "unpriced runs: 1")

	_, _, err = try(t, "report", "--by", "user", "--cluster", "absent")
	testenv.Contains(t, fmt.Sprint(err), "no record could be read from the raw topic", "--cluster")
}
