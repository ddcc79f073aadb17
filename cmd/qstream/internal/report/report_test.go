package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// Run 2 ends at midnight on 1 September in Zurich, and is there twice.
var documents = []string{
	`{"run_id":"1","end":1788213599,"user":"ada","jobname":"=cmd()","cost":1.5,"Cost":"9","core_hours":2,"wait_seconds":10,"node_classes":["a","b"]}`,
	`{"run_id":"2","end":1788213600,"user":"ada","jobname":"x\u001b[2J","cost":2.25,"core_hours":4,"wait_seconds":30,"node_classes":["a"]}`,
	`{"run_id":"2","end":1788213600,"user":"ada","cost":2.25}`,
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

func TestFigures(t *testing.T) {
	testenv.Equal(t, "the report", asCSV(t, Options{By: []string{"user.keyword"}}), `user.keyword,jobs,core_hours,mean_wait_seconds,cost,unpriced
ada,2,6.000000,20.0,3.750000,0
bob,1,1.000000,0.0,,1
(total),3,7.000000,20.0,3.750000,1
`)
	testenv.Contains(t, asCSV(t, Options{By: []string{"node_classes", "requested.ncpus"}}), "a+b,(none),1,", "(none),4,1,")
	testenv.Equal(t, "misspelt fields", build(t, Options{By: []string{"usr", "user"}}).Unknown(), []string{"usr"})
}

func TestMonthsAddUpInTheStatedZone(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Zurich")
	testenv.Must(t, err)
	september, err := ParseTime("2026-09", zone)
	testenv.Must(t, err)
	by := []string{"end_month"}
	testenv.Equal(t, "runs before and from", []int64{build(t, Options{By: by, To: september}).Total.Jobs, build(t, Options{By: by, From: september}).Total.Jobs}, []int64{1, 2})
	testenv.Contains(t, asCSV(t, Options{By: by, Zone: zone}), "unpriced\n2026-08,1,", "2026-09,2,")
}

func TestFilters(t *testing.T) {
	for where, want := range map[string]int64{"user=ada": 2, "user!=ada": 1, "user=ada user=bob": 3, "user=ada node_classes=b": 1, "jobname=": 1} {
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
	var table strings.Builder
	testenv.Must(t, build(t, options).WriteTable(&table, 0))
	testenv.Contains(t, table.String(), `"x\x1b[2J"`)
}
