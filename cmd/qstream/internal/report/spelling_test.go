package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

var spelledRuns = []string{
	`{"run_id":"a","job_id":"17","end":100,"user":"ada","outcome":"completed","qstream":{"queued_seconds":240}}`,
	`{"run_id":"b","job_id":"170","end":200,"user":"bob","outcome":"requeued","qstream":{"queued_seconds":5}}`,
	`{"run_id":"c","job_id":"18[1]","end":300,"user":"bob","outcome":"completed","app":"cfd"}`,
	`{"run_id":"d","job_id":"18-2","end":400,"user":"bob","outcome":"completed"}`,
}

// ask takes the filters apart at spaces, and adds spelledRuns.
func ask(t *testing.T, options Options, where string) *Report {
	for text := range strings.FieldsSeq(where) {
		filter, err := ParseFilter(text)
		testenv.Must(t, err)
		options.Where = append(options.Where, filter)
	}
	r := New(options)
	for _, run := range spelledRuns {
		testenv.Must(t, Add([]byte(run), r))
	}
	return r
}

func noField(name string) string {
	return fmt.Sprintf("No run has a field %q; qstream convert --to jobs shows the fields.", name)
}

func TestAFilterThatNoRunAnswersNamesTheNearest(t *testing.T) {
	for where, want := range map[string]string{
		"outcome!=Requeued": `No run has the value "Requeued" in "outcome". The nearest is "requeued".`,
		"outcome=lots":      `No run has the value "lots" in "outcome". The nearest is "lost".`,
		"user=ada user=bop": `No run has the value "bop" in "user". The nearest is "bob".`,
		"usr=ada usr=bob":   noField("usr") + ` The nearest is "user".`,
		"usr=":              noField("usr") + ` The nearest is "user".`,
		"queued_second=5":   noField("queued_second") + ` The nearest is "queued_seconds".`,
		"project=x":         noField("project"),
	} {
		testenv.Equal(t, where, ask(t, Options{}, where).Shortfall().Unmatched, []string{want})
	}
}

func TestSoundFiltersInEverySpelling(t *testing.T) {
	for where, want := range map[string]int64{
		"outcome!=lost":    4,
		"user!=":           4,
		"project=":         4,
		"user=ada app=cfd": 0,

		"job_id=17":                1,
		"job_id=17.server.example": 1,
		"job_id!=17.server":        3,
		"job_id=18[2].server":      1,
		"job_id=18[].server":       2,

		"queued_seconds=240":                          1,
		"qstream.queued_seconds=240":                  1,
		"queued_seconds=240 qstream.queued_seconds=5": 2,
		"user=ada user.keyword=bob":                   4,
	} {
		r := ask(t, Options{}, where)
		testenv.Equal(t, where, r.Total.Jobs, want)
		testenv.Equal(t, where+", unmatched", len(r.Shortfall().Unmatched), 0)
	}
}

func TestAValueOutsideThePeriodIsNoMisspelling(t *testing.T) {
	r := ask(t, Options{From: time.Unix(150, 0)}, "user=ada")
	testenv.Equal(t, "runs", r.Total.Jobs, 0)
	testenv.Must(t, r.Shortfall().Err())
}

func TestOnlyAMisspeltFieldToGroupByIsAFault(t *testing.T) {
	r := ask(t, Options{By: []string{"ap", "project", "queued_seconds", "end_day"}}, "")
	testenv.Equal(t, "misspelt", r.Shortfall().Unmatched, []string{noField("ap") + ` The nearest is "app".`})
	testenv.Equal(t, "empty", r.EmptyColumns(), []string{noField("project")})
	testenv.Equal(t, "job 17's row", r.Rows()[1].Values, []string{none, none, "240", "1970-01-01"})
}

func TestWithNoRunNothingLooksMisspelt(t *testing.T) {
	r := New(Options{By: []string{"app", "user"}, Where: []Filter{{Field: "user", Value: "ada"}}})
	testenv.Must(t, r.Shortfall().Err())
	testenv.Equal(t, "empty columns", len(r.EmptyColumns()), 0)
}
