package acceptance_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// workedMonth has the code blocks of that section of the manual.
func workedMonth(t *testing.T) (blocks []string) {
	_, section, _ := strings.Cut(testenv.Read(t, testenv.Root("docs", "billing.md")), "## A worked month")
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

type workedJob struct {
	cluster, user, queue, start string
	hours, cores                int
	resources                   string
}

// writeWorkedLogs gives each cluster a log for each day from 30 October to 2 December.
func (s *site) writeWorkedLogs(jobs []workedJob) {
	zone, err := time.LoadLocation("Europe/Zurich")
	testenv.Must(s.t, err)
	lines := map[string][]string{}
	for i, j := range jobs {
		start, err := time.ParseInLocation("2006-01-02 15", j.start, zone)
		testenv.Must(s.t, err)
		end := start.Add(time.Duration(j.hours) * time.Hour)
		attributes := fmt.Sprintf("%d.%s;user=%s queue=%s ctime=%d start=%[5]d exec_host=n1/0*%d %s",
			i+1, j.cluster, j.user, j.queue, start.Unix(), j.cores, j.resources)
		log := func(at time.Time, record string) {
			name := filepath.Join("logs", j.cluster, at.Format("20060102"))
			lines[name] = append(lines[name], at.Format("01/02/2006 15:04:05;")+record+"\n")
		}
		log(start, "S;"+attributes)
		log(end, fmt.Sprintf("E;%send=%d Exit_status=0 run_count=1", attributes, end.Unix()))
	}
	for _, cluster := range []string{"onprem", "cloud"} {
		for day := range 34 {
			date := time.Date(2026, time.October, 30+day, 0, 0, 0, 0, time.UTC)
			name := filepath.Join("logs", cluster, date.Format("20060102"))
			s.file(name, strings.Join(slices.Sorted(slices.Values(lines[name])), ""))
		}
	}
}

func csvRows(t testing.TB, text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	testenv.Must(t, err)
	return rows[1:]
}

func number(t testing.TB, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	testenv.Must(t, err)
	return value
}

func within(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if isNear := math.Abs(got-want) <= tolerance; !isNear {
		t.Errorf("%s: got %v, want %v within %v", what, got, want, tolerance)
	}
}

// amountsBy sums the amounts of a statement in CSV by its first column.
func amountsBy(t testing.TB, statement string) map[string]float64 {
	amounts := map[string]float64{}
	for _, row := range csvRows(t, statement) {
		amounts[row[0]] += number(t, row[len(row)-2])
	}
	return amounts
}

func TestTheManualsWorkedMonth(t *testing.T) {
	t.Parallel()
	s := newSite(t).set("timezone", "")
	blocks := workedMonth(t)
	s.set("config", s.file("qstream.yaml", blocks[0]))
	s.file("prices.csv", blocks[1])
	s.file("departments.csv", blocks[2])
	const instances = "Resource_List.instance_type=c6i.8xlarge Resource_List.nodect="
	s.writeWorkedLogs([]workedJob{
		{"onprem", "alice", "normal", "2026-10-30 12", 33 * 24, 8, ""},
		{"onprem", "bob", "normal", "2026-11-03 08", 10, 32, "Resource_List.lsdyna_lic=2 "},
		{"onprem", "bob", "low", "2026-11-20 00", 25, 15, ""},
		{"cloud", "carol", "normal", "2026-11-10 09", 4, 16, instances + "2 "},
		{"cloud", "carol", "normal", "2026-11-30 22", 5, 16, instances + "1 Resource_List.lsdyna_lic=1 "},
	})
	onprem, cloud := filepath.Join(s.dir, "logs", "onprem"), filepath.Join(s.dir, "logs", "cloud")
	statement := func(month string, more ...string) string {
		args := []string{"statement", "--month", month, "--by", "department", "onprem=" + onprem, "cloud=" + cloud}
		return s.run(append(args, more...)...)
	}
	testenv.Equal(t, "the manual's statement", statement("2026-11", "--strict"), blocks[4])

	const boot = 5.0 / 60
	for month, want := range map[string]map[string]float64{
		"2026-10": {"physics": 36 * 8 * 0.04},
		"2026-11": {
			"physics":     720*8*0.04 + 10*32*0.05 + 10*2*1.5,
			"chemistry":   25 * 15 * 0.05 * 0.5,
			"engineering": (4+boot)*2*1.36*0.92 + (2+boot)*1.36*0.90 + 2*1.5,
		},
		"2026-12": {"physics": 36 * 8 * 0.04, "engineering": 3*1.36*0.90 + 3*1.5},
	} {
		got := amountsBy(t, statement(month, "--format", "csv"))
		testenv.Equal(t, month+": payers", len(got), len(want))
		for payer, amount := range want {
			within(t, month+": "+payer, got[payer], amount, 0.00501)
		}
	}
}

const yearsTariff = `
prices: prices.csv
costs:
  currency: EUR
  charge_suspended: false
  usd_rates: [{rate: 0.92}, {rate: 0.87, effective_from: 2025-06-10}]
  rates:
    - {queue: short, core_hour: 0.031, memory_gb_hour: 0.0007}
    - {queue: short, core_hour: 0.043, memory_gb_hour: 0.0011, effective_from: 2025-07-01}
    - {resource_hour: {lsdyna_lic_mpp: 0.013}}
  factors:
    - {department: crash, factor: 0.85}
    - {outcome: failed, factor: 0.3}
labels:
  department: {from: user, file: people.csv}
`

// yearOfLogs has runs of some days each, from January 2025 until the last has ended in December.
func yearOfLogs(t *testing.T, s *site) {
	s.set("config", s.file("qstream.yaml", yearsTariff), "timezone", "America/New_York")
	s.file("people.csv", "user,department,effective_from\nalice,crash,\nbob,fluids,\nbob,crash,2025-05-20\n")
	zone, err := time.LoadLocation("America/New_York")
	testenv.Must(t, err)
	options := simulate.Options{
		Seed: 3, Start: time.Date(2025, 1, 1, 0, 0, 0, 0, zone), Running: 12, Waiting: 6, RunTime: 30 * time.Hour,
	}
	for probe := simulate.New(options); options.Runs == 0; {
		if record, _ := probe.Next(); record.Time.After(time.Date(2025, 11, 30, 12, 0, 0, 0, zone)) {
			options.Runs = probe.Runs()
		}
	}
	options.Drain = true
	year := s.simulate(options)
	for record, more := year.Next(); more; record, more = year.Next() {
		testenv.Equal(t, "the year of a record", record.Time.Year(), 2025)
		testenv.Must(t, year.folder.Add(record))
	}
	testenv.Must(t, year.folder.Flush())
}

func TestTwelveStatementsAddUpToTheYearAndToTheIndex(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	yearOfLogs(t, s)
	s.run("run", "--once")
	billed := map[string]float64{}
	for month := 1; month <= 12; month++ {
		args := []string{"statement", "--month", fmt.Sprint("2025-", month), "--by", "department", "--format", "csv"}
		statement := s.run(append(args, s.logs)...)
		for payer, amount := range amountsBy(t, statement) {
			billed[payer] += amount
		}
		if month == 11 {
			testenv.Equal(t, "November from the raw topic", s.run(args...), statement)
		}
	}

	const roundings = 12 * 0.00501
	year := csvRows(t, s.run("report", "--split", "--from", "2025-01", "--to", "2026-01", "--by", "department",
		"--format", "csv", s.logs))
	testenv.Equal(t, "the report's payers", len(year)-1, 3)
	for _, row := range year[:3] {
		within(t, "the report of "+row[0], billed[row[0]], number(t, row[4]), roundings)
	}

	var index struct {
		Aggregations struct {
			By struct {
				Buckets []struct {
					Key           string
					Cost, Charges struct{ Value float64 }
				}
			}
		}
	}
	s.search("POST", "/"+s.alias()+"/_search?size=0", `{"aggs": {"by": {
		"terms": {"field": "qstream.labels.department.keyword"},
		"aggs": {
			"cost": {"sum": {"field": "cost"}},
			"charges": {"sum": {"field": "qstream.charges.amount"}}}}}}`, &index)
	testenv.Equal(t, "the index's payers", len(index.Aggregations.By.Buckets), 3)
	for _, payer := range index.Aggregations.By.Buckets {
		within(t, "the index of "+payer.Key, billed[payer.Key], payer.Cost.Value, roundings)
		within(t, "the charges of "+payer.Key, payer.Charges.Value, payer.Cost.Value, 1e-6)
	}

	inDollars := s.with("config", "")
	testenv.Contains(t, inDollars.start("doctor").expect(1), "costs.currency is USD, but the runs in", " EUR,")
}

func TestAMonthIsTheSameOnTheFirstAndAfterItsLongJobsHaveEnded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	yearOfLogs(t, s)
	statement := func(month time.Month, format string) string {
		name := fmt.Sprint("2025-", int(month))
		return s.run("statement", "--month", name, "--by", "department,user", "--format", format)
	}
	later := map[time.Month]string{}
	for month := time.January; month <= time.November; month++ {
		later[month] = statement(month, "csv")
	}
	for month := time.November; month >= time.January; month-- {
		next, err := filepath.Glob(filepath.Join(s.logs, fmt.Sprintf("2025%02d*", month+1)))
		testenv.Must(t, err)
		for _, log := range next {
			testenv.Must(t, os.Remove(log))
		}
		testenv.Equal(t, month.String(), statement(month, "csv"), later[month])
		testenv.Contains(t, statement(month, "table"), "still going")
	}
}

func TestARunningProcessorTakesNewRatesAndLabels(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	const settings = "labels: {department: {from: user, file: people.csv}}\ncosts: {rates: [{core_hour: %s}]}\n"
	s.set("config", s.file("qstream.yaml", fmt.Sprintf(settings, "1")), "listen", testenv.FreeAddress(t))
	s.file("people.csv", "user,department\nzed,art\n")
	end := func(id int) string {
		const record = "08/24/2026 01:00:00;E;%d.h;user=zed start=1787529600 exec_host=n1/0*2 end=1787533200\n"
		return fmt.Sprintf(record, id)
	}
	s.appendLog("20260824", end(1))
	run := s.start("run")
	s.awaitCount(1)

	s.file("qstream.yaml", fmt.Sprintf(settings, "one"))
	testenv.Eventually(t, "the fault to show", func() bool {
		return strings.Contains(get(s.get("listen"), "/metrics"), "qstream_process_price_book_broken 1")
	})
	s.file("people.csv", "user,department\nzed,physics\n")
	s.file("qstream.yaml", fmt.Sprintf(settings, "3"))
	run.awaitSaying("reloaded the price book")
	s.appendLog("20260824", end(2))
	s.awaitCount(2)
	for department, cost := range map[string]int{"art": 2, "physics": 6} {
		const query = `{"query": {"bool": {"filter": [
			{"term": {"qstream.labels.department": %q}}, {"term": {"cost": %d}}]}}}`
		testenv.Equal(t, department, s.count(fmt.Sprintf(query, department, cost)), 1)
	}
}
