package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// compared takes the documents before, and those after. It returns the output with single blanks.
func compared(t *testing.T, by string, before []string, after ...wire.Document) string {
	c := NewComparison(Options{By: strings.Split(by, ",")})
	for _, document := range before {
		testenv.Must(t, c.AddBefore([]byte(document)))
	}
	for _, run := range after {
		testenv.Must(t, c.AddAfter(t.Context(), run))
	}
	var output, text strings.Builder
	testenv.Must(t, c.Write(&output))
	for line := range strings.Lines(output.String()) {
		fmt.Fprintln(&text, strings.Join(strings.Fields(line), " "))
	}
	return text.String()
}

func finalDocuments(documents ...string) (runs []wire.Document) {
	for i, document := range documents {
		runs = append(runs, wire.Document{RunID: fmt.Sprint(i), JSON: []byte(document)})
	}
	return runs
}

func TestAComparisonHasARowForEachGroupThatChangesAndTheLargestFirst(t *testing.T) {
	before := []string{
		`{"project":"same","cost":1,"core_hours":1}`,
		`{"project":"dearer","cost":2,"core_hours":4}`,
		`{"project":"gone","cost":7,"core_hours":2}`,
		`{"project":"free","cost":0}`,
	}
	after := finalDocuments(before[0], `{"project":"dearer","cost":3.5,"core_hours":4}`, `{"project":"free"}`)
	guess := wire.Document{RunID: "9", Provisional: true, JSON: []byte(`{"project":"guessed","cost":100}`)}
	correction := wire.Document{RunID: "9", Revision: 1, JSON: []byte(`{"project":"new","cost":2,"core_hours":8}`)}
	testenv.Equal(t, "the table", compared(t, "project", before, append(after, guess, correction, after[0])...),
		`The groups that would change, in time zone UTC. Costs are in USD.
project runs after change core-hours after change cost after change unpriced after
gone 1 0 -1 2.0 0.0 -2.0 7.00 0.00 -7.00 0 0
new 0 1 +1 0.0 8.0 +8.0 0.00 2.00 +2.00 0 0
dearer 1 1 +0 4.0 4.0 +0.0 2.00 3.50 +1.50 0 0
free 1 1 +0 0.0 0.0 +0.0 0.00 - +0.00 0 1
all runs 4 4 +0 7.0 13.0 +6.0 10.00 6.50 -3.50 0 1
`)
}

func TestAComparisonByPeriodIsInOrderOfTime(t *testing.T) {
	output := compared(t, "end_month", []string{`{"end":2678400,"cost":9}`, `{"end":0,"cost":1}`})
	testenv.Contains(t, output, "-1.00 0 0\n1970-02 ")
}

func TestTheOrderOfSummingIsNoChange(t *testing.T) {
	before := []string{`{"cost":0.1}`, `{"cost":0.2}`, `{"cost":0.3}`}
	output := compared(t, "end_day", before, finalDocuments(before[2], before[1], before[0])...)
	testenv.Equal(t, "the output", output, "By end_day, no group would change.\n")
}

func TestAComparisonNamesAFieldOnlyIfNeitherVersionHasIt(t *testing.T) {
	before := []string{`{"team":"a"}`}
	testenv.Contains(t, compared(t, "teem", before), `No run has a field "teem"`, `The nearest is "team"`)
	output := compared(t, "team,site", before, finalDocuments(`{"site":"b"}`)...)
	testenv.Equal(t, "a complaint", strings.Contains(output, "No run has"), false)
}
