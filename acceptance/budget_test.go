package acceptance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// plannedRun is one of which a test writes the records, and works the cost out by itself.
type plannedRun struct {
	id, cpus      int
	user, project string
	// end is 0 for one that still goes on.
	start, end int64
}

func (r plannedRun) record(kind string, at int64) string {
	const format = "%s;%s;%d.pbs1;user=%s project=%s queue=workq ctime=%d etime=%[6]d Resource_List.ncpus=%d"
	stamp := time.Unix(at, 0).UTC().Format("01/02/2006 15:04:05")
	text := fmt.Sprintf(format, stamp, kind, r.id, r.user, r.project, r.start, r.cpus)
	if kind != "Q" {
		text += fmt.Sprintf(" start=%d exec_host=n1/0*%d exec_vnode=(n1:ncpus=%[2]d)", r.start, r.cpus)
	}
	if kind == "E" {
		text += fmt.Sprintf(" end=%d Exit_status=0 run_count=1", r.end)
	}
	return text + " \n"
}

func logOf(at int64) string { return time.Unix(at, 0).UTC().Format("20060102") }

// logsOf gives the text of each day's log.
func logsOf(runs []plannedRun) map[string]string {
	type stamped struct {
		at   int64
		text string
	}
	var records []stamped
	for _, r := range runs {
		records = append(records, stamped{r.start, r.record("S", r.start)})
		if r.end != 0 {
			records = append(records, stamped{r.end, r.record("E", r.end)})
		}
	}
	slices.SortStableFunc(records, func(a, b stamped) int { return cmp.Compare(a.at, b.at) })
	logs := map[string]string{}
	for _, record := range records {
		logs[logOf(record.at)] += record.text
	}
	return logs
}

// balances reads JSON lines, and keeps the last of each budget.
func balances(t testing.TB, lines string) map[string]schemas.Budget {
	last := map[string]schemas.Budget{}
	for line := range strings.Lines(lines) {
		var b schemas.Budget
		testenv.Must(t, json.Unmarshal([]byte(line), &b))
		key := b.Value + " " + b.From.Format(time.DateOnly)
		last[key] = b
		if b.Removed {
			delete(last, key)
		}
	}
	return last
}

func (s *site) liveBalances() map[string]schemas.Budget {
	return balances(s.t, s.run("watch", "budgets", "--once"))
}

// budgetedSite is two clusters in two partitions, with twenty days of runs in March and April 2026.
// Some runs go on to this day, so the figures of both months stand still.
type budgetedSite struct {
	*site
	other *site
	runs  [2][]plannedRun
	// centsAnHour is the price of a core, and projects are those that have budgets.
	centsAnHour int64
	projects    []string
}

var (
	march = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	april = march.AddDate(0, 1, 0)
)

func newBudgetedSite(t *testing.T) *budgetedSite {
	s := &budgetedSite{site: newSite(t).onServices().set("kafka_partitions", "2")}
	s.setRate(7)
	s.setProjects("aero", "hull")
	for s.other = s.sibling(); s.other.partition(2) == s.partition(2); {
		s.other = s.sibling()
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for id := range 1200 {
		r := plannedRun{id: id, user: "ada", cpus: 1 + dice.IntN(64)}
		r.project = []string{"aero", "hull", "gear"}[dice.IntN(3)]
		r.start = april.Unix() + dice.Int64N(20*86400) - 10*86400
		if id%40 > 1 {
			r.end = r.start + dice.Int64N(3*86400)
		}
		s.runs[id%2] = append(s.runs[id%2], r)
	}
	return s
}

func (s *budgetedSite) setRate(cents int64) {
	s.centsAnHour = cents
	const settings = "costs: {rates: [{core_hour: 0.%02d}]}\nbudgets: {file: budgets.csv}\n"
	s.set("config", s.file("qstream.yaml", fmt.Sprintf(settings, cents)))
}

func (s *budgetedSite) setProjects(projects ...string) {
	s.projects = projects
	text := "project,amount,from,to\n"
	for _, project := range projects {
		text += project + ",5000,2026-03,2026-04\n" + project + ",5000,2026-04-01,2026-04-30\n"
	}
	s.file("budgets.csv", text)
}

// expected works in whole core-seconds and cents, and shares nothing with qstream.
func (s *budgetedSite) expected(at time.Time) map[string]string {
	inCents := func(coreSeconds int64) int64 { return (coreSeconds*s.centsAnHour + 1800) / 3600 }
	want := map[string]string{}
	for _, project := range s.projects {
		for _, month := range []time.Time{march, april} {
			var ended, all int64
			for _, r := range slices.Concat(s.runs[0], s.runs[1]) {
				until := min(cmp.Or(r.end, at.Unix()), at.Unix(), month.AddDate(0, 1, 0).Unix())
				used := int64(r.cpus) * max(until-max(r.start, month.Unix()), 0)
				if r.project != project {
					continue
				}
				all += used
				if r.end != 0 && r.end <= at.Unix() {
					ended += used
				}
			}
			want[project+" "+month.Format(time.DateOnly)] = fmt.Sprint(inCents(ended), "+", inCents(all)-inCents(ended))
		}
	}
	return want
}

func inCents(all map[string]schemas.Budget) map[string]string {
	got := map[string]string{}
	for key, b := range all {
		got[key] = fmt.Sprintf("%.0f+%.0f", 100*b.Spent, 100*b.Accruing)
	}
	return got
}

// check compares the topic, and the command on the files and on the raw topic, with the expected figures.
func (s *budgetedSite) check(when string) {
	s.t.Helper()
	want := s.expected(time.Now())
	var live map[string]schemas.Budget
	defer func() { testenv.Equal(s.t, "the topic "+when, inCents(live), want) }()
	testenv.Eventually(s.t, "the balances "+when, func() bool {
		live = s.liveBalances()
		return maps.Equal(inCents(live), want) && live[s.projects[0]+" 2026-04-01"].Doubts == nil
	})
	testenv.Equal(s.t, "the files "+when, inCents(s.fromFiles()), want)
	testenv.Equal(s.t, "the raw topic "+when, inCents(balances(s.t, s.run("budget", "--format", "json"))), want)
}

func (s *budgetedSite) paths() []string {
	return []string{s.cluster + "=" + s.logs, s.other.cluster + "=" + s.other.logs}
}

func (s *budgetedSite) fromFiles(flags ...string) map[string]schemas.Budget {
	return balances(s.t, s.run(slices.Concat([]string{"budget", "--format", "json"}, flags, s.paths())...))
}

func TestBalancesAgreeThroughKillsRestoredLogsANewTariffAndAReplay(t *testing.T) {
	t.Parallel()
	s := newBudgetedSite(t)
	s.run("topology")
	for _, cluster := range []*site{s.site, s.other} {
		cluster.writeLog("20260301", "")
		cluster.start("produce")
	}
	s.start("sink", "opensearch")
	processors := []*process{s.start("process"), s.start("process")}
	logs := [2]map[string]string{logsOf(s.runs[0]), logsOf(s.runs[1])}
	const restored = "20260402"
	for i, day := range slices.Sorted(maps.Keys(logs[0])) {
		if day != restored {
			s.writeLog(day, logs[0][day])
		}
		s.other.writeLog(day, logs[1][day])
		time.Sleep(200 * time.Millisecond)
		if i%6 == 5 {
			processors[i/6%2].kill()
			processors[i/6%2] = s.start("process")
		}
	}
	s.writeLog(restored, logs[0][restored])
	s.check("after kills and a restored day")

	s.setRate(9)
	s.setProjects("hull", "gear")
	s.check("with a corrected tariff and other budgets")
	s.run("replay")
	processors[0].kill()
	processors[1].stop()
	s.start("process")
	s.check("after a replay and a restart")

	at := april.Add(100 * time.Hour)
	testenv.Equal(t, "at an earlier time", inCents(s.fromFiles("--at", "2026-04-05T04:00")), s.expected(at))
	ofApril := []string{"statement", "--month", "2026-04", "--by", "project", "--format", "csv"}
	statement := s.run(append(ofApril, s.paths()...)...)
	hull := s.liveBalances()["hull 2026-04-01"]
	within(t, "the statement", amountsBy(t, statement)["hull"], hull.Spent+hull.Accruing, 0.001)
}

func (s *site) logsNow(kind string, r plannedRun) {
	now := time.Now().Unix()
	s.appendLog(logOf(now), r.record(kind, now))
}

func TestAProjectGoesLastWhenItsRunningJobsUseUpItsBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().withStandIn("qalter")
	const settings = "costs: {rates: [{core_hour: 3600}]}\nbudgets: {file: budgets.csv}\n" +
		"priority: {over_budget: last}\n"
	s.set("config", s.file("qstream.yaml", settings), "listen", testenv.FreeAddress(t))
	allow := func(amount any) {
		s.file("budgets.csv", fmt.Sprintf("project,amount,from,to\npoor,%v,2026-01,2999-01\n", amount))
	}
	now := time.Now().Unix()
	s.logsNow("S", plannedRun{id: 1, user: "ada", project: "poor", cpus: 1, start: now})
	s.logsNow("Q", plannedRun{id: 2, user: "ada", project: "poor", cpus: 1, start: now})
	s.logsNow("Q", plannedRun{id: 3, user: "ada", project: "unbudgeted", cpus: 1, start: now})
	inTurn := map[string]int{"2": 1, "3": 2}
	demoted := map[string]int{"2": 50_001, "3": 1}

	allow("a lot")
	running := s.start("run")
	running.awaitSaying("no balance is known and nobody is over budget")
	s.awaitValues(inTurn)
	allow(time.Now().Unix() - now + 3)
	s.awaitValues(demoted)
	testenv.Eventually(t, "the metrics", func() bool {
		spent := `qstream_budget_spent{field="project",from="2026-01-01T00:00:00Z"`
		return strings.Contains(get(s.get("listen"), "/metrics"), spent)
	})
	rehearsal := s.with("brokers", "", "listen", "").run("run", "--once", "--dry-run")
	testenv.Contains(t, rehearsal, "jobs_running=50001 2.pbs1")

	allow("more")
	running.awaitSaying("the last good one stays in use")
	testenv.Contains(t, get(s.get("listen"), "/readyz"), "503", `line 2: "more" is not an amount`)
	s.awaitValues(demoted)

	allow(1)
	running.kill()
	before := len(s.alters())
	s.start("run")
	testenv.Eventually(t, "the rungs to be written again", func() bool { return len(s.alters()) > before+1 })
	if again := strings.Join(s.alters()[before:], ","); strings.Contains(again, "2.pbs1 1 ") {
		t.Error("a restart let the project off:", again)
	}
	allow(1_000_000)
	s.awaitValues(inTurn)
}
