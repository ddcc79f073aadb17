package lookup

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/processors"
)

func TestAnIDInAnySpelling(t *testing.T) {
	for text, want := range map[string]ID{
		"123": {"123", "", ""}, "#0123\r\n,": {"123", "", ""},
		"123.pbs1.example.org@pbs1": {"123", "", "pbs1.example.org"},
		"123.head-no*":              {"123", "", "head-no"}, "123[]": {"123", "", ""},
		`'123\[4\].pbs1'`: {"123", "4", "pbs1"},
		"123[0]":          {"123", "0", ""}, "123-4.torque": {"123", "4", "torque"},
		"mesh.o123": {"123", "", ""}, "3d-mesh.e123.4": {"123", "4", ""},
		"0": {"0", "", ""}, "123.": {"123", "", ""},
	} {
		got, err := ParseID(text)
		testenv.Must(t, err)
		testenv.Equal(t, text, got, want)
	}
	for _, text := range []string{"", "ada", "R12.pbs1", "12[1-4]", "12 13", "-12", "6*"} {
		_, err := ParseID(text)
		testenv.Contains(t, fmt.Sprint(err), "is not a job's id")
	}
}

// noon is that of 1 September 2026, the day of these logs.
const noon = 1788264000

// record is written some minutes after noon, of a job that was submitted then.
func record(minute int, kind, id, rest string) string {
	stamp := time.Unix(noon+60*int64(minute), 0).UTC().Format("01/02/2006 15:04:05")
	if kind != "D" && kind != "z" && kind != "A" {
		rest = fmt.Sprintf("user=ada queue=workq ctime=%d etime=%[1]d Resource_List.ncpus=2 %s ", noon, rest)
	}
	return fmt.Sprintf("%s;%s;%s.pbs1;%s\n", stamp, kind, id, rest)
}

func ran(from int) string {
	return fmt.Sprintf("start=%d exec_host=n1/0*2 exec_vnode=(n1:ncpus=2:mem=4gb)", noon+60*from)
}

func ended(from, to, status int) string {
	return fmt.Sprintf("%s end=%d Exit_status=%d", ran(from), noon+60*to, status)
}

// ask looks in a log at one o'clock, at 3 a core-hour. It returns the answer's text, or its error.
func ask(t *testing.T, id string, log ...string) string {
	t.Helper()
	parsed, err := ParseID(id)
	testenv.Must(t, err)
	search := &Search{Options: Options{
		ID: parsed, Wants: func(job.Source) bool { return true }, Zone: time.UTC, Currency: "EUR",
		Now: time.Unix(noon+3600, 0),
	}}
	query := search.Query()
	rates := []tariff.Rate{{CoreHour: 3, Given: []string{"core_hour"}}}
	query.Tariff, err = tariff.New(tariff.Costs{Rates: rates}, nodeclass.Nodes{})
	testenv.Must(t, err)
	path := testenv.Write(t, filepath.Join(t.TempDir(), "20260901"), strings.Join(log, ""))
	files := processors.Files{Paths: []string{path}, Source: job.Source{Cluster: "c", Scheduler: "s"}, Zone: time.UTC}
	testenv.Must(t, query.ReadFiles(t.Context(), slog.New(slog.DiscardHandler), files))

	settings := config.Default()
	queue, err := processors.ReadQueue(t.Context(), processors.SettingsOf(settings), files)
	testenv.Must(t, err)
	sharing := policy.NewSharing(settings.Priority, nil, policy.Overspent{})
	search.LookIn(Queue{Source: files.Source, Queue: queue, Policy: settings.Policy(), Sharing: sharing})
	answer, err := search.Answer([]job.Source{files.Source})
	if err != nil {
		return err.Error()
	}
	return strings.Join(strings.Fields(answer.Text()), " ")
}

func TestAJobIsToldOfInEachState(t *testing.T) {
	log := []string{record(0, "Q", "7", "")}
	for _, step := range []struct {
		record string
		want   []string
	}{
		{record(0, "Q", "17", ""), []string{"is queued", "place 1 of 2", "No job is ahead", "by age", "for ncpus=2"}},
		{record(10, "S", "7", ran(10)),
			[]string{"is running", "running for 0:50:00, on n1", "5.00 EUR so far", "waited 0:10:00"}},
		{record(20, "z", "7", ""), []string{"is suspended", "1.00 EUR so far", "suspended for 0:40:00"}},
		{record(30, "R", "7", ended(10, 30, -11)),
			[]string{"is queued", "Run 1: It was requeued after 0:20:00: it was rerun"}},
		{
			record(50, "E", "7", ended(40, 50, 271)+" resources_used.cput=00:05:00 resources_used.mem=1gb"),
			[]string{"is finished", "last of 2 runs, which took 0:30:00 in all", "cost 2.00 EUR Run 1",
				"Run 2: It failed after 0:10:00: it was killed by signal 15, SIGTERM",
				"cpu 0:05:00 used of 0:20:00 (25%)", "memory 1.00 GB used of 4.00 GB (25%)",
				"core-hours 0.3333 3 1.0000"},
		},
	} {
		log = append(log, step.record)
		testenv.Contains(t, ask(t, "7", log...), step.want...)
	}
}

func TestAnArrayIsSummedUpAndASubjobIsNot(t *testing.T) {
	log := []string{
		record(0, "Q", "7[]", "array_indices=1-5"), record(1, "S", "7[]", ran(1)),
		record(1, "S", "7[1]", ran(1)), record(1, "S", "7[2]", ran(1)),
		record(11, "E", "7[1]", ended(1, 11, 0)), record(21, "E", "7[2]", ended(1, 21, 3)),
		record(30, "S", "7[3]", ran(30)),
	}
	testenv.Contains(t, ask(t, "7", log...), "Job 7[].pbs1 of cluster c is running",
		"1 completed, 1 failed, 2 queued, 1 running",
		"6.00 EUR so far", "The sum of 3 runs", "Subjob 7[2]: It failed after 0:20:00, with exit status 3")
	testenv.Contains(t, ask(t, "7[1]", log...), "Job 7[1].pbs1 of cluster c is finished", "cost 1.00 EUR")
	testenv.Contains(t, ask(t, "7[5]", log...), "Job 7[5].pbs1 of cluster c is queued", "place 1 of 1")
	log = append(log, record(40, "D", "7[4]", "requestor=ada@h"), record(40, "Q", "8", ""))
	testenv.Contains(t, ask(t, "7[4]", log...), "It never ran: it was deleted")
	testenv.Contains(t, ask(t, "7[6]", log...), `no job 7[6] is known: the array 7 has the subjobs "1-5"`)
	testenv.Contains(t, ask(t, "8[1]", log...), "job 8 is no array")
}

func TestAnIDThatIsUnknownRejectedOrReusedIsExplained(t *testing.T) {
	again := strings.NewReplacer("user=ada", "user=bob", fmt.Sprint("ctime=", noon), fmt.Sprint("ctime=", noon+1200))
	log := []string{
		record(10, "E", "7", ended(5, 10, 0)), again.Replace(record(20, "Q", "7", "")),
		record(21, "D", "7", "requestor=bob@h"),
		strings.Replace(record(22, "E", "8", ended(5, 10, 0)), "09/01", "19/01", 1), record(23, "Q", "9", ""),
		record(24, "A", "9", "Job deleted as result of dependency on job 7.pbs1"),
	}
	testenv.Contains(t, ask(t, "7", log...), "It never ran: it was deleted by bob@h at 2026-09-01 12:21", "user bob",
		"Other jobs have had this number", "by ada, submitted 2026-09-01 12:00:00 +00:00: finished")
	testenv.Contains(t, ask(t, "7.other", log...), "no job 7 of the server other is known")
	testenv.Contains(t, ask(t, "8", log...), "its line was rejected")
	testenv.Contains(t, ask(t, "9", log...), "It never ran", "as result of dependency")
	testenv.Contains(t, ask(t, "70", log...), "no job 70 is known: the logs cover 2026-09-01")
}

func TestAValueThatAllJobsHaveIsNoRung(t *testing.T) {
	const value = "Resource_List.jobs_running=1000"
	testenv.Contains(t, ask(t, "8", record(0, "Q", "7", value), record(0, "Q", "8", value)), "place 2 of 2", "by age")
}

func TestDaysWithoutALogAreNamed(t *testing.T) {
	const day = 24 * 60
	log := []string{record(0, "S", "7", ran(0)), record(1, "E", "8", ended(0, 1, 0))}
	log = append(log, record(2*day, "E", "7", ended(0, 2*day, 0)))
	testenv.Contains(t, ask(t, "7", log...), "Days without a log: 1 (2026-09-02)")
	testenv.Contains(t, ask(t, "9", log...), "days without one: 1 (2026-09-02)")
	testenv.Equal(t, "whether an earlier job is in doubt", strings.Contains(ask(t, "8", log...), "a log"), false)
}

func TestAJobThatTorqueHasQueuedWaits(t *testing.T) {
	answer := ask(t, "7", "09/01/2026 12:00:00;Q;7.head;queue=batch\n")
	testenv.Contains(t, answer, "is queued", "queue batch", "submitted 2026-09-01 12:00:00")
}

func TestAJobThatOldLogsLeaveRunningIsInDoubt(t *testing.T) {
	const weekBefore = -7 * 24 * 60
	testenv.Contains(t, ask(t, "7", record(weekBefore, "S", "7", ran(weekBefore))), "The logs end on 2026-08-25")
}

func TestAnArraysFailuresAreListedByNumberAndCounted(t *testing.T) {
	var log []string
	for index := 12; index > 0; index-- {
		log = append(log, record(5, "E", fmt.Sprintf("7[%d]", index), ended(1, 5, 1)))
	}
	testenv.Contains(t, ask(t, "7", log...),
		"status 1. Subjob 7[9]: It failed after 0:04:00, with exit status 1. Subjob 7[10]",
		"Of the 12 runs that did not complete")
}
