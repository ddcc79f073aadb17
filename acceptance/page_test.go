package acceptance_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

const dollarACoreHour = "costs: {rates: [{queue: workq, core_hour: 1}]}\n"

// serve starts a command that serves the page, and returns the page's address.
func (s *site) serve(args ...string) (p *process, url string) {
	address := testenv.FreeAddress(s.t)
	p = s.start(append(args, "--listen", address)...)
	p.awaitSaying("serving the page")
	return p, "http://" + address + "/"
}

// logsRun appends the records of a run that has just ended. Edit may change their text.
func (s *site) logsRun(r plannedRun, seconds int64, edit ...string) {
	r.end = time.Now().Unix()
	r.start = r.end - seconds
	s.appendLog(logOf(r.end), strings.NewReplacer(edit...).Replace(r.record("E", r.end)))
}

func TestThePageIsLiveAndFindsJobsAndUsers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.set("config", s.file("qstream.yaml", dollarACoreHour))
	now := time.Now().Unix()
	s.logsNow("S", plannedRun{id: 1, user: "ada", project: "aero", cpus: 2, start: now - 1800})
	running, url := s.serve("run", "--priority", "--dry-run")
	page := openBrowser(t, url)
	page.await("#status", "Healthy")
	page.await("#tiles", "Running 1", "of 1 start in the last hour")
	page.await("#checks", "Priorities a dry run")
	page.lacks("#checks", "Priorities working")

	s.logsNow("Q", plannedRun{id: 2, user: "ada", project: "aero", cpus: 1, start: now})
	s.logsNow("Q", plannedRun{id: 3, user: "bob", project: "hull", cpus: 1, start: now})
	page.await("#next", "PBS is not told", "1. bob 0 3 2. ada 1 2")
	const name = "<img/src=x/onerror=alert(1)>"
	s.logsRun(plannedRun{id: 9, user: "ada", project: name, cpus: 4}, 3600,
		" end=", " jobname="+name+" resources_used.cput=01:00:00 end=", "Exit_status=0", "Exit_status=-29")
	page.await("#jobs", name, "failed", "$4.00")
	page.await("#efficiency", "ada 3 25%")
	page.await("#activity", "Cores in use")

	page.enter("#sought", " 9.pbs1 ")
	page.click("#search", "Find")
	page.await("#job", "Job 9.pbs1 finished", "it ran out of walltime",
		"core-hours 4 $1.00 $4.00", "CPU time 60 min 4 h 25%")
	page.click("#job", name)
	page.await("#view", "Project "+name, "Total 1 4 $4.00")
	testenv.Equal(t, "images", page.evaluate(`document.querySelectorAll("main img").length`), "0")

	page.enter("#sought", "ada")
	page.click("#search", "Find")
	page.await("#jobs", "running", "2 aero queued", "failed")
	page.visit(url + "?job=1")
	page.await("#job", "It has been running for 0:3", "on n1", "so far")
	page.visit(url + "?job=3")
	page.await("#job", "It waits at place 2 of 2", "theirs is job 2, by ada")
	page.visit(url + "?job=77")
	page.await("#job", "No job 77 is known", "qsub or a hook refused")

	page.visit(url + "?cluster=nowhere")
	page.await("#view", `No cluster "nowhere" is known`)
	page.lacks("#source", "nowhere")
	page.lacks("#status", "Healthy")

	page.visit(url)
	page.await("#users", "ada")
	page.evaluate(`getSelection().selectAllChildren(document.querySelector("#users td"))`)
	s.logsNow("S", plannedRun{id: 3, user: "bob", project: "hull", cpus: 1, start: now})
	page.await("#tiles", "Running 2")
	time.Sleep(2500 * time.Millisecond) // in which each part has asked again
	testenv.Equal(t, "the selection", page.evaluate(`getSelection().toString().trim()`), "ada")

	running.stop()
	page.await("#checks", "does not answer")
	testenv.Equal(t, "green ticks", page.evaluate(`document.querySelectorAll(".good").length`), "0")
}

func TestThePageSaysWhyItsFiguresAreShort(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, url := s.serve("run")
	page := openBrowser(t, url)
	page.await("#checks", "some logs cannot be read", s.logs, "there is no price book")
	testenv.Must(t, os.MkdirAll(s.logs, 0o755))
	page.await("#checks", "the folder has no accounting record")
	page.await("#spend", "the folder has no accounting record")
	page.await("#next", "Priorities are off")
	page.lacks("body", "Healthy")
	page.lacks("body", "$0.00")

	now := time.Now().Unix()
	held := plannedRun{id: 2, user: "bob", project: "hull", cpus: 1, start: now}.record("Q", now)
	s.appendLog(logOf(now), regexp.MustCompile(`etime=\d+`).ReplaceAllString(held, "etime=0"))
	s.logsRun(plannedRun{id: 1, user: "ada", project: "aero", cpus: 1}, 60)
	page.await("#spend", "ada 1 0 unpriced", "Unpriced runs: 1, since the job has no instance type")
	page.await("#jobs", "unpriced the job has no instance type")
	page.await("#tiles", "Held 1")
	page.await("#users", "bob")
	page.lacks("body", "$0.00")

	// Its runs began long ago, and so are none of the last hour's starts.
	var old []plannedRun
	for id := range 3000 {
		run := plannedRun{id: 10 + id, user: "ada", project: "aero", cpus: 1}
		run.start = march.Unix()
		run.end = run.start + 9
		old = append(old, run)
	}
	other := s.sibling().with("config", s.file("qstream.yaml", dollarACoreHour))
	archive := testenv.Gzipped(t, logsOf(old)["20260301"])
	other.writeLog("20260301.gz", archive[:2*len(archive)/3])
	other.logsRun(plannedRun{id: 1, user: "ada", project: "aero", cpus: 1}, 3600)
	_, url = other.serve("run")
	page.visit(url)
	page.await("#status", "Needs attention: Files")
	page.await("#spend", "totals are short", "20260301.gz", "$1.00")
	page.await("#tiles", "of 0 starts in the last hour")
	page.await("#jobs", "totals are short")
	page.await("#activity", "totals are short")
	c := newAPIClient(t, url)
	c.await("/jobs/1", "20260301.gz")
	testenv.Contains(t, other.fail(1, "job", "9999", "--server", url), "no job 9999 is known", "20260301.gz")
	testenv.Contains(t, other.run("job", "1", "--server", url, "--submitted", "2020-01-01"), "This is a later one")
}

// spills lists what reaches out of its card, what is cut off, and a page that must be scrolled sideways.
const spills = `[
	...[...document.querySelectorAll("section :is(td, th, dd, p, text)")].filter((e) => {
		const [own, room] = [e, e.closest("svg, section")].map((x) => x.getBoundingClientRect());
		return own.width > 0 && (own.left < room.left - 1 || own.right > room.right + 1);
	}),
	...[...document.querySelectorAll("html, td, dd")].filter((e) => e.scrollWidth > e.clientWidth + 1),
].map((e) => e.tagName + " " + e.textContent.slice(0, 40)).join("; ")`

func TestThePageShowsAllRowsCentsAndNamesAtAnyWidth(t *testing.T) {
	t.Parallel()
	s := newSite(t).set("timezone", "America/Chicago")
	const long = "computational-fluid-dynamics-of-the-northern-institute-phase-"
	s.file("budgets.csv", "project,amount,from,to\n"+long+"0,30000000,2026-01,2999-01\n")
	s.set("config", s.file("qstream.yaml", "costs: {rates: [{core_hour: 123456.789}]}\nbudgets: {file: budgets.csv}\n"))
	for id := range 30 {
		user := fmt.Sprintf("a.rather.long.user.name%02d", id)
		run := plannedRun{id: id, user: user, project: fmt.Sprint(long, id%3), cpus: 1 + id}
		run.start = time.Now().Unix()
		s.logsNow("Q", plannedRun{id: 100 + id, user: run.user, project: run.project, cpus: 1, start: run.start})
		s.logsRun(run, 3600)
	}
	_, url := s.serve("run", "--priority", "--dry-run")
	page := openBrowser(t, url)
	page.await("#spend", "in America/Chicago", "name29 1 30 $3,703,703.67",
		"20 on other pages", "Total 30 465 $57,407,406.8")
	var sum float64
	for amount := range strings.FieldsSeq(page.text("#spend tbody tr:not(.total) td:last-child")) {
		sum += number(t, strings.NewReplacer("$", "", ",", "").Replace(amount))
	}
	within(t, "the sum of the rows", sum, 465*123456.789, 0.0051)
	page.click("#spend", "Next")
	page.await("#spend", "11 to 20 of 30", "name19")
	page.await("#users", "1 to 12 of 30 users")
	page.click("#users", "Next")
	page.await("#users", "name12")
	page.enter("#by", "project")
	page.await("#spend", long+"0", long+"1", long+"2")
	page.await("#budgets", long+"0", "$30,000,000.00")

	chicago, err := time.LoadLocation("America/Chicago")
	testenv.Must(t, err)
	ended := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`).FindString(page.text("#jobs"))
	at, err := time.ParseInLocation(time.DateTime, ended, chicago)
	isRecent := err == nil && time.Since(at).Abs() < 10*time.Minute
	testenv.Equal(t, "whether "+ended+" is a recent time of the site's", isRecent, true)

	for _, view := range [][3]string{{"all", "?by=project", "#spend svg"}, {"job", "?job=29", "#job table"}} {
		for _, width := range []int{400, 870, 960, 1024, 1061, 1280} {
			page.resize(width, "light")
			page.visit(url + view[1] + fmt.Sprint("&width=", width))
			testenv.Eventually(t, "the view", func() bool {
				isDrawn := fmt.Sprintf(`location.search.endsWith("=%d") && !!document.querySelector(%q)`,
					width, view[2])
				return page.evaluate(isDrawn) == "true" && !strings.Contains(page.text("main"), "Loading")
			})
			testenv.Equal(t, fmt.Sprint("what spills at ", width), page.evaluate(spills), "")
			testenv.Contains(t, page.text("main"), "completed", ended[:len(time.DateOnly)], "address has width=")
			page.shoot(fmt.Sprint(view[0], width, "light"))
			page.resize(width, "dark")
			page.shoot(fmt.Sprint(view[0], width, "dark"))
		}
	}
}

func TestServeShowsTwoClustersThroughAnOutage(t *testing.T) {
	t.Parallel()
	broker := testenv.PrivateKafka(t, testenv.KafkaOptions{})
	s := newSite(t).set("brokers", broker.Brokers[0], "kafka_partitions", "2")
	s.set("config", s.file("qstream.yaml", dollarACoreHour))
	other := s.sibling()
	old := plannedRun{id: 5, user: "ada", project: "aero", cpus: 60, start: march.Unix(), end: march.Unix() + 180}
	s.writeLog("20260301", logsOf([]plannedRun{old})["20260301"])
	s.logsRun(plannedRun{id: 1, user: "ada", project: "aero", cpus: 2}, 3600)
	other.logsRun(plannedRun{id: 1, user: "bob", project: "hull", cpus: 5}, 3600)
	s.run("topology")
	s.start("produce")
	other.start("produce")
	s.start("process")
	_, url := s.serve("serve")
	page := openBrowser(t, url)
	page.await("#status", "Healthy")
	page.await("#spend", "bob 1 5 $5.00 ada 1 2 $2.00 Total 2 7 $7.00")

	page.enter("#first-day", "2026-03-01")
	page.enter("#last-day", "2026-03-31")
	page.await("#spend", "from 2026-03-01 00:00:00 to before 2026-04-01 00:00:00, in UTC",
		"Total 1 3 $3.00", "Days without a log")
	download := func(n int) string {
		address := page.evaluate(fmt.Sprintf(`document.querySelectorAll(".downloads a")[%d].href`, n))
		return get(strings.TrimPrefix(address, "http://"), "")
	}
	testenv.Contains(t, download(0), "200 OK", "ada,1,3.000000,0.0,3.000000,0")
	testenv.Contains(t, download(1), "200 OK\nPK", "xl/workbook.xml")

	page.visit(url + "?job=1")
	page.await("#job", "Other jobs with this number", s.cluster, other.cluster)
	page.visit(url)
	page.await("#source", other.cluster)
	page.enter("#source", other.cluster+"/openpbs-default")
	page.await("#spend", "Total 1 5 $5.00")

	broker.Kill()
	other.logsRun(plannedRun{id: 2, user: "bob", project: "hull", cpus: 1}, 3600)
	page.await("#status", "Needs attention: Log")
	page.await("#spend", "last current", "Total 1 5 $5.00")
	broker.Start()
	page.await("#spend", "Total 2 6 $6.00")
	page.await("#status", "Healthy")
}

func TestServeStartsWithoutThePriceBookAndTakesItOnceItIsThere(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	s.logsRun(plannedRun{id: 1, user: "ada", project: "aero", cpus: 1}, 3600)
	s.run("run", "--once")
	_, url := s.with("config", s.file("qstream.yaml", dollarACoreHour+"prices: later.csv\n")).serve("serve")
	page := openBrowser(t, url)
	page.await("#checks", "later.csv")
	page.await("#spend", "unpriced")
	s.file("later.csv", "instance_type,usd_per_hour\nc5.large,1\n")
	page.await("#spend", "$1.00")
	page.lacks("#checks", "later.csv")
}
