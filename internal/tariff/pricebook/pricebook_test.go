package pricebook

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

var august = time.Date(2026, 8, 24, 12, 0, 0, 0, time.UTC)

func hourly(book *tariff.Book, instanceType string, when time.Time) float64 {
	price, _ := book.At(instanceType, when)
	return price.OnDemand
}

func TestABookAsSpreadsheetsSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"clean":          "instance_type,usd_per_hour\nc8i.large,0.085\ng5.2xlarge,1.212\n",
		"BOM and CRLF":   "\ufeffinstance_type,usd_per_hour\r\nc8i.large,0.085\r\ng5.2xlarge,1.212",
		"decimal commas": "instance_type;usd_per_hour\nc8i.large;0,085\ng5.2xlarge;1,212\n",
		"title and gaps": "Prices 2026,\n,\ninstance_type,usd_per_hour\n\nc8i.large,0.085\n,\ng5.2xlarge,1.212\n",
		"case and extra": "Note,USD per hour,Instance Type\n\"cheap, small\",$0.085,C8I.Large\n, $ 1.212 ,G5.2XLARGE\n",
		"tabs":           "instance_type\tusd_per_hour\nc8i.large\t8.5E-02\ng5.2xlarge\t1.212\n",
	} {
		book, err := parse([]byte(text), "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		testenv.Equal(t, name, []float64{hourly(book, "c8i.large", august), hourly(book, "g5.2xlarge", august)}, []float64{0.085, 1.212})
	}
}

func TestADoubtfulBookIsRefusedWithItsLine(t *testing.T) {
	for rows, want := range map[string]string{
		"a,":                 "line 2: usd_per_hour of a: the price is missing",
		"a,0":                "would make jobs free",
		"a,free":             "is not a price",
		"a,€1":               "is not a price in USD",
		"a,0,085,,":          "line 2",
		"a,1\na,2":           "line 3: a has another price on line 2",
		"a,1,01/02/2026":     "not a date that can be read in only one way",
		"a,1,,x\nb,1,,y":     "choose one with costs.region",
		"a,\"1,212\"\nb,0.5": "is unclear",
		"a,\"1\nb,2":         "double quotes",
	} {
		_, err := parse([]byte("instance_type,usd_per_hour,effective_from,region\n"+rows), "")
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestAColumnOfTheSitesOwnHidesNoMistake(t *testing.T) {
	for text, want := range map[string]string{
		"notes\na,1,25":                  "line 2: 1,25 may be one price",
		"vcpus\na,1,25\nb,0.5,2":         "<nil>",
		"Effective date\na,1,2027-01-01": "call it effective_from",
	} {
		_, err := parse([]byte("instance_type,usd_per_hour,"+text), "")
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestExtendingKeepsHistoryAndTheSitesOwnColumns(t *testing.T) {
	const own = "Our prices;;\r\ninstance_type;usd_per_hour;note\r\na;0,5;negotiated\r\nb;2;\r\n"
	path := testenv.Write(t, filepath.Join(t.TempDir(), "prices.csv"), own)
	fetched := []tariff.Price{{InstanceType: "a", Region: "r", OnDemand: 1.212}, {InstanceType: "b", Region: "r", OnDemand: 2}, {InstanceType: "c", Region: "r", OnDemand: 3, Reserved: 1.5}}
	for day, want := range [][2]int{{1, 1}, {0, 0}} {
		added, changed, err := Extend(path, "", fetched, august.AddDate(0, 0, day))
		testenv.Must(t, err)
		testenv.Equal(t, "added and changed", [2]int{added, changed}, want)
	}
	book, err := Load(path, "")
	testenv.Must(t, err)
	later := august.Add(time.Minute)
	testenv.Equal(t, "prices", []float64{hourly(book, "a", august), hourly(book, "a", later), hourly(book, "b", later), hourly(book, "c", time.Unix(1, 0))}, []float64{0.5, 1.212, 2, 3})
	before := testenv.Read(t, path)
	testenv.Contains(t, before, "Our prices;;\r\n", "a;0,5;negotiated\r\n")

	// A second region would leave the processors unable to choose.
	_, _, err = Extend(path, "", []tariff.Price{{InstanceType: "d", Region: "other", OnDemand: 1}}, august)
	if err == nil || !strings.Contains(err.Error(), "costs.region") || testenv.Read(t, path) != before {
		t.Errorf("got %v", err)
	}
}
