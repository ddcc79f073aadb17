package acceptance_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// apiClient holds each answer to the OpenAPI file that the server itself gives.
type apiClient struct {
	t        testing.TB
	url      string
	paths    map[string]any
	compiler *jsonschema.Compiler
}

func newAPIClient(t testing.TB, page string) *apiClient {
	c := &apiClient{t: t, url: page + "api/v1", compiler: jsonschema.NewCompiler()}
	_, text := c.fetch("/openapi.yaml")
	var description map[string]any
	testenv.Must(t, yaml.Unmarshal([]byte(text), &description))
	forbidOtherFields(description)
	c.paths = description["paths"].(map[string]any)
	c.compiler.AssertFormat()
	testenv.Must(t, c.compiler.AddResource("openapi.json", description))
	return c
}

// forbidOtherFields makes a field that the file does not describe an error. For clients it is none.
func forbidOtherFields(node any) {
	object, _ := node.(map[string]any)
	for _, child := range object {
		forbidOtherFields(child)
	}
	if object["type"] == "object" && object["properties"] != nil {
		object["additionalProperties"] = false
	}
}

func (c *apiClient) fetch(target string) (status int, body string) {
	response, err := http.Get(c.url + target)
	testenv.Must(c.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testenv.Must(c.t, err)
	return response.StatusCode, string(data)
}

// ask fills the answer if the status is 200.
func (c *apiClient) ask(target string, answer any) (status int, body string) {
	c.t.Helper()
	status, body = c.fetch(target)
	path, _, _ := strings.Cut(target, "?")
	if strings.HasPrefix(path, "/jobs/") {
		path = "/jobs/{id}"
	}
	place := "/components/responses/Refusal"
	if status == http.StatusOK {
		place = "/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/get/responses/200"
	}
	schema, err := c.compiler.Compile("openapi.json#" + place + "/content/application~1json/schema")
	testenv.Must(c.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	testenv.Must(c.t, err)
	testenv.Must(c.t, schema.Validate(value))
	if status == http.StatusOK && answer != nil {
		testenv.Must(c.t, json.Unmarshal([]byte(body), answer))
	}
	return status, body
}

func (c *apiClient) await(target string, parts ...string) (body string) {
	c.t.Helper()
	defer func() { testenv.Contains(c.t, body, parts...) }()
	testenv.Eventually(c.t, fmt.Sprintf("%q in %s", parts, target), func() bool {
		_, body = c.ask(target, nil)
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(body, part) })
	})
	return body
}

type spendAnswer struct {
	Rows []struct {
		Group          map[string]string
		Jobs, Unpriced int
		CoreHours      float64 `json:"core_hours"`
		Cost           float64
	}
}

func (a spendAnswer) String() (text string) {
	for _, row := range a.Rows {
		text += fmt.Sprintf("%v %d %d %.3f %.2f\n", row.Group, row.Jobs, row.Unpriced, row.CoreHours, row.Cost)
	}
	return text
}

// questions have the parameters of the API, which are also the flags of report. The last two read the raw topic.
var questions = []string{
	"by=user",
	"by=department,edh_application&from=2026-01-30T13:30&to=2026-02-03",
	"by=end_day,queue&from=2026-02&to=2026-03&where=outcome!=failed",
	"by=end_month,project&where=department=Research&where=department=Fluids",
	"by=unpriced_reason,outcome,account",
	"by=instance_types&from=2026-02",
	"by=group&from=2026-01&to=2026-02&split=true",
}

// agreesWithReport waits, since the server takes a moment to follow a change.
func (s *site) agreesWithReport(c *apiClient, when string) {
	s.t.Helper()
	for _, question := range questions {
		args := []string{"report", "--format", "json", s.logs}
		for parameter := range strings.SplitSeq(question, "&") {
			args = append(args, "--"+parameter)
		}
		var want, got spendAnswer
		testenv.Must(s.t, json.Unmarshal([]byte(s.run(args...)), &want))
		testenv.Equal(s.t, "whether there are rows for "+question, len(want.Rows) > 1, true)
		func() {
			defer func() { testenv.Equal(s.t, question+" "+when, got.String(), want.String()) }()
			testenv.Eventually(s.t, question+" "+when, func() bool {
				got = spendAnswer{}
				c.ask("/spend?limit=1000&"+question, &got)
				return got.String() == want.String()
			})
		}()
	}
}

// pageAgreesWithReport compares the cents of a month's total, and of its dearest department.
func (s *site) pageAgreesWithReport(page *browser, url string) {
	s.t.Helper()
	rows := strings.Split(s.run("report", "--by", "department", "--from", "2026-02", "--to", "2026-03", s.logs), "\n")
	page.visit(url + "?by=department&from=2026-02-01&to=2026-03-01")
	page.await("#spend", "Total")
	total := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, "total") })
	for selector, row := range map[string]string{"tr:first-child": rows[2], "tr.total": rows[total]} {
		cells := strings.Fields(row)
		shown := strings.ReplaceAll(page.text("#spend tbody "+selector), ",", "")
		testenv.Contains(s.t, shown, " "+cells[1]+" ", "$"+cells[len(cells)-2])
	}
}

func TestThePageTheAPIAndReportAgree(t *testing.T) {
	t.Parallel()
	for _, services := range []string{"OpenSearch", "embedded"} {
		t.Run(services, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).set("timezone", "Europe/Zurich")
			if services == "OpenSearch" {
				s.onServices()
			}
			zurich, err := time.LoadLocation("Europe/Zurich")
			testenv.Must(t, err)
			lateJanuary := time.Date(2026, 1, 28, 0, 0, 0, 0, zurich)
			cluster := s.simulate(simulate.Options{Seed: 5, Running: 8, Start: lateJanuary})
			cluster.write(0, 1500)
			lacking := strings.Replace(simulate.Prices, "g5.4xlarge", "g6.4xlarge", 1) // which leaves runs unpriced
			s.file("prices.csv", lacking)
			s.file("departments.csv", "group,department\nfluids,Fluids\nmaterials,Research\ndata,Research\n")
			s.set("config", s.file("qstream.yaml", "labels: {department: {from: group, file: departments.csv}}\n"))
			running, url := s.serve("run")
			page := openBrowser(t, "about:blank")
			c := newAPIClient(t, url)
			s.agreesWithReport(c, "at first")
			s.pageAgreesWithReport(page, url)

			cluster.write(0, 200)
			s.file("prices.csv", strings.Replace(simulate.Prices, "2.72", "3.1415", 1))
			s.agreesWithReport(c, "with new runs and prices")
			if services == "OpenSearch" {
				s.run("replay")
				s.agreesWithReport(c, "after a replay")
			}
			running.kill()
			_, url = s.serve("run")
			s.agreesWithReport(newAPIClient(t, url), "after a restart")
			s.pageAgreesWithReport(page, url)
		})
	}
}

func TestEachPathAnswersAsItsDescriptionSays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	address := testenv.FreeAddress(t)
	s.start("demo", "--listen", address).awaitSaying("serving the page")
	c := newAPIClient(t, "http://"+address+"/")
	answers := map[string][]string{
		"/status":    {`"priorities":"on"`, `"department"`},
		"/usage":     {`"holder"`, `"holders"`},
		"/jobs":      {`"running"`, `"queued"`},
		"/jobs/{id}": {`"charges":[{`},
		"/spend":     {`"alice"`},
		"/activity":  {`"wait_p95"`, `"day"`},
		"/budgets":   {`"over":true`, `"over":false`},
	}
	for path, parts := range answers {
		c.await(strings.Replace(path, "{id}", "1042", 1), parts...)
	}
	month := time.Now().UTC().Add(-time.Hour).Format("2006-01")
	status, statement := c.fetch("/statement?format=csv&by=department&month=" + month)
	testenv.Contains(t, fmt.Sprint(status, statement), "200", "department,item,quantity", "Engineering")
	answers["/statement"] = nil
	testenv.Equal(t, "the paths", slices.Sorted(maps.Keys(answers)), slices.Sorted(maps.Keys(c.paths)))

	type list struct {
		Jobs  []struct{ ID string }
		Total int
	}
	for _, state := range []string{"queued", "running", "finished"} {
		var jobs list
		c.ask("/jobs?limit=30&state="+state, &jobs)
		for _, j := range jobs.Jobs {
			c.await("/jobs/"+url.PathEscape(j.ID), `"summary"`)
		}
	}
	c.await("/spend?by=usr", `No run has a field \"usr\"`)

	for target, want := range map[string]string{
		"/jobs?usr=ada":                   `400 {"error":"\"usr\" is no parameter`,
		"/jobs?limit=1001":                "400",
		"/jobs?state=done":                "400",
		"/jobs/alice":                     "400",
		"/jobs/99999999":                  "404",
		"/spend?from=2026-03&to=2026-02":  "400",
		"/spend?cluster=nowhere":          `404 {"error":"no cluster`,
		"/activity?from=0001-02":          "400",
		"/statement?month=March&by=group": "400",
		"/nothing":                        "404",
	} {
		status, body := c.ask(target, nil)
		testenv.Contains(t, fmt.Sprint(status, " ", body), want)
	}
}

func TestPagesOfAListJoinUp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.log("S 1 ada", "S 2 ada", "Q 3 ada", "Q 4 bob", "Q 5 ada", "E 6 ada", "E 7 ada", "E 8 ada")
	_, url := s.serve("run")
	c := newAPIClient(t, url)
	c.await("/jobs", `"total":8`)
	var all []string
	for offset := 0; offset < 9; offset += 3 {
		var page struct {
			Jobs  []struct{ ID, State string }
			Total int
		}
		c.ask(fmt.Sprint("/jobs?user=ada&limit=3&offset=", offset), &page)
		all = append(all, fmt.Sprint(page))
	}
	testenv.Equal(t, "pages", all, []string{
		"{[{2 running} {1 running} {3 queued}] 7}", "{[{5 queued} {8 finished} {7 finished}] 7}", "{[{6 finished}] 7}",
	})
}

func TestASiteCanRequireAPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.log("E 1 ada")
	_, url := s.with("page_password_file", s.file("password", "hunter2\n")).serve("run")
	address := strings.Trim(strings.TrimPrefix(url, "http://"), "/")
	for _, path := range []string{"/", "/api/v1/status", "/state.json", "/metrics"} {
		testenv.Contains(t, get(address, path), "401")
		testenv.Contains(t, get("qstream:hunter@"+address, path), "401")
	}
	testenv.Contains(t, get(address, "/healthz"), "200")
	testenv.Contains(t, s.fail(1, "job", "1", "--server", url), "QSTREAM_PAGE_PASSWORD")
	page := openBrowser(t, "http://qstream:hunter2@"+address+"/?job=1")
	page.await("#job", "finished")
	testenv.Contains(t, s.with("page_password", "hunter2", "server", address).run("job", "1"), "is finished")
}
