package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Run 2 ends at midnight on 1 September in Zurich, and is there twice.
var documents = []string{
	`{"run_id":"1","end":1788213599,"user":"ada","jobname":"=cmd()",
		"cost":1.5,"Cost":"9","core_hours":2,"wait_seconds":10,"node_classes":["a","b"]}`,
	`{"run_id":"2","end":1788213600,"user":"ada","jobname":"x\u001b[2J",
		"cost":2.25,"core_hours":4,"wait_seconds":30,"node_classes":["a"]}`,
	`{"run_id":"3","end":1788213601,"user":"bob","unpriced_reason":"no type","core_hours":1,"requested":{"ncpus":4}}`,
}

func build(t *testing.T, options Options) *Report {
	r := New(options)
	for _, document := range documents {
		testenv.Must(t, Add([]byte(document), r))
	}
	return r
}

func asCSV(t *testing.T, options Options) string {
	var text strings.Builder
	testenv.Must(t, build(t, options).WriteCSV(&text))
	return text.String()
}

func asTable(t *testing.T, r *Report, limit int) string {
	var text strings.Builder
	testenv.Must(t, r.WriteTable(&text, limit))
	return text.String() + r.Remarks()
}

func TestAnUnpricedRunIsNotFree(t *testing.T) {
	want := `user.keyword,jobs,core_hours,mean_wait_seconds,cost,unpriced
ada,2,6.000000,20.0,3.750000,0
bob,1,1.000000,0.0,,1
(total),3,7.000000,20.0,3.750000,1
`
	testenv.Equal(t, "the report", asCSV(t, Options{By: []string{"user.keyword"}}), want)
}

func TestListsAndObjectsCanBeGroupedBy(t *testing.T) {
	text := asCSV(t, Options{By: []string{"node_classes", "requested.ncpus"}})
	testenv.Contains(t, text, "a+b,(none),1,", "(none),4,1,")
}

func TestTheTableAlignsItsFiguresAndSaysWhyRunsAreUnpriced(t *testing.T) {
	want := `user   jobs  core-hours  mean wait  cost  unpriced
ada       2         6.0    0:00:20  3.75         0
bob       1         1.0    0:00:00     -         1
total     3         7.0    0:00:20  3.75         1

Unpriced runs:
     1  no type
`
	testenv.Equal(t, "the table", asTable(t, build(t, Options{By: []string{"user"}}), 0), want)
}

func TestAShortTableSumsTheCheapestOfManyUsers(t *testing.T) {
	r := New(Options{By: []string{"user"}})
	for i := 1; i <= 20_000; i++ {
		testenv.Must(t, Add(fmt.Appendf(nil, `{"run_id":"%d","user":"u%[1]d","cost":%[1]d}`, i), r))
	}
	// 1 + 2 + ... + n is n(n+1)/2.
	want := `user             jobs  core-hours  mean wait          cost  unpriced
u20000              1         0.0    0:00:00      20000.00         0
u19999              1         0.0    0:00:00      19999.00         0
(19998 others)  19998         0.0    0:00:00  199970001.00         0
total           20000         0.0    0:00:00  200010000.00         0
`
	testenv.Equal(t, "the table", asTable(t, r, 2), want)
}

func TestJSONHasNullForTheCostOfUnpricedRuns(t *testing.T) {
	var text, compact bytes.Buffer
	from := time.Unix(1788213600, 0).UTC()
	testenv.Must(t, build(t, Options{By: []string{"user"}, From: from}).WriteJSON(&text))
	testenv.Must(t, json.Compact(&compact, text.Bytes()))
	want := `{"by":["user"],"from":"2026-08-31T22:00:00Z","timezone":"UTC","rows":[` +
		`{"core_hours":4,"cost":2.25,"group":{"user":"ada"},"jobs":1,"mean_wait_seconds":30,"unpriced":0},` +
		`{"core_hours":1,"cost":null,"group":{"user":"bob"},"jobs":1,"mean_wait_seconds":0,"unpriced":1}],` +
		`"total":{"core_hours":5,"cost":2.25,"jobs":2,"mean_wait_seconds":30,"unpriced":1}}`
	testenv.Equal(t, "the object", compact.String(), want)
}

func TestThePeriodIsStatedInTheReportsZone(t *testing.T) {
	bounded := New(Options{From: time.Unix(0, 0), To: time.Unix(86400, 0), Zone: time.FixedZone("CET", 3600)})
	testenv.Contains(t, bounded.Period(), "from 1970-01-01 01:00:00 before 1970-01-02 01:00:00, in time zone CET.")
	testenv.Contains(t, New(Options{}).Period(), "at any time, in time zone UTC.")
}

func TestWhatIsNotJSONIsAnError(t *testing.T) {
	testenv.Contains(t, fmt.Sprint(Add([]byte("{"), New(Options{}))), "reading a job document")
}

func TestMonthsAddUpInTheStatedZone(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Zurich")
	testenv.Must(t, err)
	september, err := ParseTime("2026-09", zone)
	testenv.Must(t, err)
	by := []string{"end_month"}
	testenv.Equal(t, "runs before", build(t, Options{By: by, To: september}).Total.Jobs, 1)
	testenv.Equal(t, "runs from", build(t, Options{By: by, From: september}).Total.Jobs, 2)
	testenv.Contains(t, asCSV(t, Options{By: by, Zone: zone}), "unpriced\n2026-08,1,", "2026-09,2,")
}

func TestFiltersOnOneFieldAreAlternativesAndOthersMustAllHold(t *testing.T) {
	for where, want := range map[string]int64{
		"user=ada":                2,
		"user!=ada":               1,
		"user=ada user=bob":       3,
		"user=ada node_classes=b": 1,
		"jobname=":                1,
		"jobname!=(none)":         2,
	} {
		options := Options{By: []string{"user"}}
		for text := range strings.FieldsSeq(where) {
			filter, err := ParseFilter(text)
			testenv.Must(t, err)
			options.Where = append(options.Where, filter)
		}
		testenv.Equal(t, where, build(t, options).Total.Jobs, want)
	}
	_, err := ParseFilter("ada")
	testenv.Contains(t, fmt.Sprint(err), "FIELD=VALUE")
}

func TestUsersTextStaysText(t *testing.T) {
	options := Options{By: []string{"jobname"}}
	testenv.Contains(t, asCSV(t, options), "\n'=cmd(),1,")
	testenv.Contains(t, asTable(t, build(t, options), 0), `"x\x1b[2J"`)
}
