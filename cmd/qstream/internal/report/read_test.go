package report

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/tariff/tarifffiles"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const labelled = `
nodes: {classes: [{name: gpu, hosts: ["g*"]}]}
labels: {department: {from: user, file: people.csv}}
`

func september(day, hour int) time.Time { return time.Date(2026, 9, day, hour, 0, 0, 0, time.UTC) }

// loggedRun has an end record, unless its end is the zero time. It waited for as many minutes as its number.
type loggedRun struct {
	start, end time.Time
	attributes string
}

// read makes a report of runs at 1 a core-hour, with a log for each day from 1 September to 31 December.
func read(t *testing.T, options Options, costs string, runs ...loggedRun) *Report {
	dir := t.TempDir()
	logs := map[string]string{}
	log := func(at time.Time, record string) {
		logs[at.Format("20060102")] += at.Format("01/02/2006 15:04:05;") + record + "\n"
	}
	for day := 1; day <= 122; day++ {
		log(september(day, 0), "L;license;floating license hour:0")
	}
	for i, run := range runs {
		queued := run.start.Unix() - int64(60*(i+1))
		record := fmt.Sprintf("%d.h;%s etime=%d start=%d ", i+1, run.attributes, queued, run.start.Unix())
		log(run.start, "S;"+record)
		if !run.end.IsZero() {
			log(run.end, fmt.Sprintf("E;%send=%d Exit_status=0", record, run.end.Unix()))
		}
	}
	for name, text := range logs {
		testenv.Write(t, filepath.Join(dir, "logs", name), text)
	}
	testenv.Write(t, filepath.Join(dir, "people.csv"), "user,department\nada,art\n")
	settings := labelled + "costs: {rates: [{core_hour: 1}], " + costs + "}"
	cfg, err := config.Load(testenv.Write(t, filepath.Join(dir, "qstream.yaml"), settings))
	testenv.Must(t, err)
	prices, err := tarifffiles.Load(cfg.Tariff())
	testenv.Must(t, err)

	options.Labels = cfg.LabelNames()
	r := New(options)
	files := Files{{Paths: []string{filepath.Join(dir, "logs")}, Source: job.Source{Cluster: "c"}, Zone: time.UTC}}
	testenv.Must(t, r.Read(t.Context(), Input{History: files, Tariff: prices, Log: slog.Default()}))
	return r
}

func rowsOf(t *testing.T, r *Report) []string {
	var text strings.Builder
	testenv.Must(t, r.WriteCSV(&text))
	return strings.Fields(strings.ReplaceAll(text.String(), ".000000", ""))[1:]
}

const twoCores = "user=ada queue=q exec_host=n1/0*2"

func TestASplitGivesEachDayTheTimeThatWasUsedInIt(t *testing.T) {
	runs := []loggedRun{{september(1, 18), september(3, 6), twoCores}, {september(3, 12), september(4, 0), twoCores}}
	by := []string{"end_day"}
	testenv.Equal(t, "whole", rowsOf(t, read(t, Options{By: by}, "", runs...)),
		[]string{"2026-09-03,1,72,60.0,72,0", "2026-09-04,1,24,120.0,24,0", "(total),2,96,90.0,96,0"})
	testenv.Equal(t, "split", rowsOf(t, read(t, Options{By: by, Split: true}, "", runs...)), []string{
		"2026-09-01,1,12,60.0,12,0", "2026-09-02,1,48,60.0,48,0", "2026-09-03,2,36,90.0,36,0", "(total),2,96,90.0,96,0",
	})
}

func TestASplitCountsARunThatIsStillGoingAndDoubtsAnOverdueOne(t *testing.T) {
	options := Options{By: []string{"outcome"}, Split: true, From: september(121, 0), To: september(122, 0)}
	r := read(t, options, "", loggedRun{start: september(1, 1), attributes: twoCores})
	testenv.Equal(t, "rows", rowsOf(t, r)[0], "running,1,48,60.0,48,0")
	testenv.Contains(t, r.Remarks(), "count up to it: 1.", "job 1 of c, began on 2026-09-01")
	testenv.Must(t, r.Shortfall().Err())

	overdue := loggedRun{start: september(121, 1), attributes: twoCores + " Resource_List.walltime=01:00:00"}
	r = read(t, options, "", overdue)
	testenv.Contains(t, fmt.Sprint(r.Shortfall().Err()), "long after their walltime: 1")
}

func TestADayWithoutAMidnightHasItsOwnHours(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago") // whose clocks go from 0:00 to 1:00 on 6 September 2026
	testenv.Must(t, err)
	testenv.Equal(t, "the day before", DayOf(time.Date(2026, 9, 5, 23, 30, 0, 0, zone)).Hours(), 24)
	testenv.Equal(t, "that day", DayOf(time.Date(2026, 9, 6, 12, 0, 0, 0, zone)).Hours(), 23)
}

func TestTheFurtherColumns(t *testing.T) {
	options := Options{By: []string{"node_classes"}, From: september(1, 0), To: september(2, 0)}
	for _, name := range ColumnNames() {
		column, err := ParseColumn(name)
		testenv.Must(t, err)
		options.Show = append(options.Show, column)
	}
	options.Capacity = func(_, class string) float64 { return map[string]float64{"": 10, "gpu": 5}[class] }
	const gpus = "user=ada exec_host=g1/0*4 exec_vnode=(g1:ncpus=4:ngpus=2:mem=8gb) "
	r := read(t, options, "",
		loggedRun{september(1, 1), september(1, 2), gpus + "resources_used.cput=04:00:00 resources_used.mem=8gb"},
		loggedRun{september(1, 3), september(1, 6), gpus + "resources_used.cput=04:00:00 resources_used.mem=4gb"},
		loggedRun{september(1, 7), september(1, 11), twoCores},
	)
	testenv.Equal(t, "rows", rowsOf(t, r), []string{
		"gpu,2,16,90.0,16,0,8,0.500000,0.625000,60,120,0.133333", // 8 of 16 CPU-hours, 20 of 32 GB-hours, 16 of 120
		"(none),1,8,180.0,8,0,0,,,180,180,",
		"(total),3,24,120.0,24,0,8,0.500000,0.625000,120,180,0.100000",
	})
	testenv.Contains(t, r.Remarks(), "nodes.capacity", "Without --split")
}

func TestWhoeverTheSheetLacksIsListedAndNotDropped(t *testing.T) {
	runs := []loggedRun{
		{september(1, 1), september(1, 2), twoCores + " Resource_List.department=free"},
		{september(1, 3), september(1, 5), "user=bob exec_host=n1/0*2"},
	}
	r := read(t, Options{By: []string{"department"}}, "", runs...)
	testenv.Equal(t, "rows", rowsOf(t, r)[:2], []string{"(none),1,4,120.0,4,0", "art,1,2,60.0,2,0"})
	testenv.Contains(t, r.Remarks(), "people.csv gives no department for the user bob.")
	testenv.Must(t, r.Shortfall().Err())

	r = read(t, Options{By: []string{"user"}, Where: []Filter{{Field: "department", Value: "art"}}}, "", runs...)
	testenv.Contains(t, fmt.Sprint(r.Shortfall().Err()), "for lack of a label: 1")
	r = read(t, Options{By: []string{"user"}, Where: []Filter{{Field: "qstream.labels.department"}}}, "", runs...)
	testenv.Equal(t, "those without", rowsOf(t, r)[0], "bob,1,4,120.0,4,0")
}

func TestANameIsMisspeltOnlyIfNoRunOfAnyTimeHasIt(t *testing.T) {
	runs := []loggedRun{
		{september(1, 1), september(1, 2), "user=bob queue=gpu2 exec_host=n1/0"},
		{september(100, 1), september(100, 2), "user=ada queue=gpu1 exec_host=n1/0"},
	}
	options := Options{By: []string{"user"}, Where: []Filter{{Field: "user", Value: "bob"}}, From: september(92, 0)}
	r := read(t, options, "factors: [{queue: gpu2, factor: 2}]", runs...)
	testenv.Must(t, r.Shortfall().Err())
	testenv.Equal(t, "findings", r.Findings(), nil)

	r = read(t, options, "factors: [{queue: gpu_2, factor: 2}]", runs...)
	testenv.Contains(t, r.Remarks(), `No run has the queue "gpu_2"`, `The nearest is "gpu2".`)
	testenv.Contains(t, fmt.Sprint(r.Shortfall().Err()), "rates or factors that cannot apply: 1")
}

// readLogs makes a report of November from these files, at 1 a core-hour.
func readLogs(t *testing.T, split bool, now time.Time, logs map[string]string) *Report {
	dir := t.TempDir()
	for name, text := range logs {
		testenv.Write(t, filepath.Join(dir, name), text)
	}
	r := New(Options{By: []string{"user"}, Split: split, From: september(62, 0), To: september(92, 0)})
	prices, err := tariff.New(tariff.Costs{Rates: []tariff.Rate{{CoreHour: 1}}}, nodeclass.Nodes{})
	testenv.Must(t, err)
	files := Files{{Paths: []string{dir}, Source: job.Source{Cluster: "c"}, Zone: time.UTC}}
	testenv.Must(t, r.Read(t.Context(), Input{History: files, Tariff: prices, Log: slog.Default(), Now: now}))
	return r
}

// dailyLogs have a run of one core-hour on each day from one of September's to another.
func dailyLogs(first, last int) map[string]string {
	logs := map[string]string{}
	for day := first; day <= last; day++ {
		end := september(day, 12)
		record := fmt.Sprintf("E;%d.h;user=ada start=%d exec_host=n1/0 end=%d\n", day, end.Unix()-3600, end.Unix())
		logs[end.Format("20060102")] = end.Format("01/02/2006 15:04:05;") + record
	}
	return logs
}

func TestASplitPeriodMustBeOverAndWithinTheLogs(t *testing.T) {
	later := september(200, 0)
	testenv.Must(t, readLogs(t, true, later, dailyLogs(50, 91)).Shortfall().Err())
	testenv.Must(t, readLogs(t, false, later, dailyLogs(50, 80)).Shortfall().Err())

	r := readLogs(t, true, later, dailyLogs(50, 80))
	testenv.Contains(t, fmt.Sprint(r.Shortfall().Err()), "cover only 2026-10-20 to 2026-11-19")
	testenv.Contains(t, r.Remarks(), "may also be too high")
	testenv.Contains(t, fmt.Sprint(readLogs(t, true, later, dailyLogs(70, 99)).Shortfall().Err()), "cover only")
	testenv.Contains(t, readLogs(t, true, later, dailyLogs(62, 91)).Remarks(), "No log is from before the period")
	r = readLogs(t, true, september(91, 13), dailyLogs(50, 91))
	testenv.Equal(t, "on its last day", fmt.Sprint(r.Shortfall().Err()), "the period is not over")
}

func TestALostRunIsMissedInEachPeriodInWhichItMayHaveGoneOn(t *testing.T) {
	logs := dailyLogs(50, 99)
	for _, start := range []time.Time{september(55, 13), september(96, 13)} {
		record := fmt.Sprintf("S;7000.h;user=bob start=%d exec_host=n1/0 \n", start.Unix())
		logs[start.Format("20060102")] += start.Format("01/02/2006 15:04:05;") + record
	}
	testenv.Equal(t, "unpriced", readLogs(t, true, september(200, 0), logs).Total.Unpriced, 1)
}

func TestThePeriodsRecordsAreFoundInAFileThatBeginsAtAnotherTime(t *testing.T) {
	logs := dailyLogs(1, 122)
	logs["20261115"] = "06/01/2027 00:00:00;L;license;floating license hour:0\n" + logs["20261115"]
	testenv.Equal(t, "with a wrong first stamp", readLogs(t, false, time.Time{}, logs).Total.Jobs, 30)

	exports := map[string]string{}
	for server, daily := range map[string]map[string]string{"a": dailyLogs(1, 122), "b": dailyLogs(9, 122)} {
		for _, day := range slices.Sorted(maps.Keys(daily)) {
			exports[server+".log"] += strings.Replace(daily[day], ";E;", ";E;"+fmt.Sprint(server[0]), 1)
		}
	}
	testenv.Equal(t, "in exports that overlap", readLogs(t, false, time.Time{}, exports).Total.Jobs, 60)
}
