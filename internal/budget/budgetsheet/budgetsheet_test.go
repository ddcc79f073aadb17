package budgetsheet

import (
	"fmt"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func settings(t *testing.T) Settings {
	zone, err := time.LoadLocation("Europe/Zurich")
	testenv.Must(t, err)
	labels := []string{"cost_centre"}
	return Settings{Currency: "EUR", Zone: zone, Labels: labels, Attributes: []string{"edh_application"}}
}

func TestAnAmountIsReadAsAnyCountryWritesIt(t *testing.T) {
	for text, want := range map[string]float64{
		"0": 0, "12000": 12000, "12000.5": 12000.5, "12000,50": 12000.5, "12,000.50": 12000.5, "12.000,50 €": 12000.5,
		"1.200.000": 1200000, "EUR 12 000": 12000, "12\u202f000,5": 12000.5, "12'000.-": 12000, "0.125": 0.125,
	} {
		got, err := parseAmount(text, "EUR", ';')
		testenv.Must(t, err)
		testenv.Equal(t, text, got, want)
	}
	got, err := parseAmount("$12,000", "USD", ',')
	testenv.Must(t, err)
	testenv.Equal(t, "thousands where commas separate cells", got, 12000)
}

func TestAPeriodIsInTheSitesZoneAndEndsBeforeTo(t *testing.T) {
	november := job.Span{From: 1793487600, To: 1796079600} // from date -d '2026-11-01 CET' +%s
	for bounds, want := range map[[2]string]job.Span{
		{"2026-11-01", "2026-12-01"}:           november,
		{"2026-11", "2026-12"}:                 november,
		{"1.11.2026", "30.11.2026"}:            november,
		{"2026-10-31T23:00:00Z", "1 Dec 2026"}: november,
		{"2026-11-02", "2026-11-30"}:           {From: november.From + 86400, To: november.To - 86400},
		{"2026-11-01", "9999-12-31"}:           {From: november.From, To: job.Always.To},
		{"-", "-"}:                             job.Always,
	} {
		got, err := parsePeriod(bounds[0], bounds[1], settings(t).Zone)
		testenv.Must(t, err)
		testenv.Equal(t, fmt.Sprint(bounds), got, want)
	}
}

func TestTheFirstColumnNamesTheField(t *testing.T) {
	for heading, want := range map[string]string{
		"Project": "project", "Cost Centre": "cost_centre", "qstream.labels.cost_centre": "cost_centre",
		"EDH application": "edh_application", "grantNo": "grantNo",
	} {
		sheet := "Budgets 2026\n\n" + heading + ",Amount,From,To,Note\n# x,1,,\nx,1,2026-11,2026-12,\n"
		book, err := parse([]byte(sheet), settings(t))
		testenv.Must(t, err)
		testenv.Equal(t, heading, fmt.Sprint(book.Field, len(book.All)), want+"1")
	}
}

func TestAFaultIsRefusedWithItsLineAndCause(t *testing.T) {
	const header = "project,amount,from,to\n"
	const month = ",2026-11,2026-12\n"
	for text, want := range map[string]string{
		"":                                                  "no row is a header",
		header:                                              "no rows below the header",
		header + "#42,5" + month:                            "put a blank after the #",
		header + "(none),5" + month:                         "_pbs_project_default",
		header + "a,5,2026-11,\n":                           "to: the date is missing",
		"project,cluster,amount,from,to\n":                  "would not narrow them",
		"project,amount,from,to,curency\n":                  "call it currency",
		"amount,project,from,to\n":                          "the first column must name",
		"projcet,amount,from,to\n":                          "write project",
		header + "a,12,000" + month:                         "line 2: the row has 5 cells",
		header + "a,12.000" + month:                         `"12.000" could be 12 or 12000`,
		header + "a,$500" + month:                           "the sign of EUR",
		header + "a,10k" + month:                            "not a number",
		header + "a,-5" + month:                             "not an amount",
		header + "a,1.2E+05" + month:                        "not an amount",
		header + "a," + month:                               "the amount is missing",
		header + ",5" + month:                               "the row has no project",
		header + "a,5":                                      "from: the date is missing",
		header + "a,5,,\n":                                  "from: the date is missing",
		header + "a,5,11/01/2026,2027-01\n":                 "from: ",
		header + "a,5,2026-11,2026-11\n":                    "must be later than from",
		header + "a,5" + month + "A,6" + month:              `line 3: "A" has a budget for that period on line 2`,
		"user,amount,from,to,currency\na,5,2026-11,-,USD\n": "costs are in EUR",
	} {
		_, err := parse([]byte(text), settings(t))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
