package pricebook

import (
	"fmt"
	"os"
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
		"remarks and repeats": "instance_type|usd_per_hour\r# cheap\rc8i.large|0.085\r" +
			"instance_type|usd_per_hour\rg5.2xlarge|1.212\r",
		"1,212 comes first": "instance_type\tusd_per_hour\ng5.2xlarge\t1,212\nc8i.large\t0,085\n",
		"tabs":              "instance_type\tusd_per_hour\nc8i.large\t8.5E-02\ng5.2xlarge\t1.212\n",
	} {
		book, err := parse([]byte(text), "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		testenv.Equal(t, name, hourly(book, "c8i.large", august), 0.085)
		testenv.Equal(t, name, hourly(book, "g5.2xlarge", august), 1.212)
	}
}

func TestADoubtfulBookIsRefusedWithItsLine(t *testing.T) {
	for rows, want := range map[string]string{
		"a,":                 "line 2: usd_per_hour of a: the price is missing",
		"a,2000000000":       "too large",
		"a b,1":              "is not a name such as",
		"a,1,,US East":       "is not a code such as",
		"a,1,,,2":            "the row has 5 cells and the header 4",
		"":                   "no prices below the header",
		"a,0":                "would make jobs free",
		"a,free":             "is not a price",
		"a,€1":               "is not a price in USD",
		"a,0,085,,":          "line 2",
		"a,1\na,2":           "line 3: a has another price on line 2",
		"a,1,01/02/2026":     "not a date that can be read in only one way",
		"a,1,,x\nb,1,,y":     "choose one with costs.region",
		"a,\"1,212\"\nb,0.5": `line 2: usd_per_hour of a: "1,212" is unclear`,
		"a,\"1\nb,2":         "double quotes",
	} {
		_, err := parse([]byte("instance_type,usd_per_hour,effective_from,region\n"+rows), "")
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestAThirdColumnHidesNoMistake(t *testing.T) {
	for text, want := range map[string]string{
		"reserved_usd_per_hour\na,1,25":  "looks like one price",
		"reserved_usd_per_hour\na,25,1":  "<nil>",
		"USD per hour\na,1,2":            "two columns called usd_per_hour",
		"format_version\na,1,2":          "upgrade qstream",
		"notes\na,1,25":                  "line 2: 1,25 may be one price",
		"vcpus\na,1,25\nb,0.5,2":         "<nil>",
		"Effective date\na,1,2027-01-01": "call it effective_from",
	} {
		_, err := parse([]byte("instance_type,usd_per_hour,"+text), "")
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestADateIsReadInEachFormThatHasOneMeaning(t *testing.T) {
	for text, want := range map[string]time.Time{
		"n/a":                       {},
		"2026-08-24T14:00:00+02:00": august,
		"24.8.2026 12:00":           august,
		"Aug 24, 2026":              august.Add(-12 * time.Hour),
	} {
		got, err := parseDate(text)
		testenv.Must(t, err)
		testenv.Equal(t, text, got, want)
	}
}

func TestTheRegionChoosesTheRows(t *testing.T) {
	path := writeBook(t, "instance_type,usd_per_hour,region\na,1,east\na,2,west\n")
	book, err := Load(path, "West")
	testenv.Must(t, err)
	testenv.Equal(t, "price", hourly(book, "a", august), 2)
	_, err = Load(path, "north")
	testenv.Contains(t, fmt.Sprint(err), path, "there are prices only for east, west")
}

func writeBook(t *testing.T, text string) string {
	t.Helper()
	return testenv.Write(t, filepath.Join(t.TempDir(), "prices.csv"), text)
}

func mustExtend(t *testing.T, path string, now time.Time, prices ...tariff.Price) Changes {
	t.Helper()
	changes, err := Extend(path, "", prices, now)
	testenv.Must(t, err)
	return changes
}

func TestExtendingKeepsTheSitesOwnPricesAndColumns(t *testing.T) {
	path := writeBook(t, "\ufeffOur prices;;\r\ninstance_type;usd_per_hour;note\r\na;0,5;negotiated\r\nb;2;\r\n")
	fetched := []tariff.Price{
		{InstanceType: "a", Region: "r", OnDemand: 1.212},
		{InstanceType: "b", Region: "r", OnDemand: 2},
		{InstanceType: "c", Region: "r", OnDemand: 3, Reserved: 1.5},
	}
	kept := []string{"a"}
	testenv.Equal(t, "at first", mustExtend(t, path, august, fetched...), Changes{Added: 1, Unchanged: 1, Kept: kept})
	fetched[2].OnDemand = 3.5
	testenv.Equal(t, "again", mustExtend(t, path, august, fetched...), Changes{Changed: 1, Unchanged: 1, Kept: kept})
	testenv.Equal(t, "the file", testenv.Read(t, path), "\ufeffOur prices;;\r\n"+
		"instance_type;usd_per_hour;note;reserved_usd_per_hour;region;effective_from;list_usd_per_hour;"+
		"list_reserved_usd_per_hour\r\n"+
		"a;0,5;negotiated\r\n"+
		"b;2;\r\n"+
		"c;3;;1,5;r;;3;1,5\r\n"+
		"c;3,5;;1,5;r;2026-08-24T12:00:01Z;3,5;1,5\r\n")

	book, err := Load(path, "")
	testenv.Must(t, err)
	testenv.Equal(t, "a new price, in the past", hourly(book, "c", time.Unix(1, 0)), 3)
	testenv.Equal(t, "a changed price, at the fetch", hourly(book, "c", august), 3)
	testenv.Equal(t, "a changed price, after it", hourly(book, "c", august.Add(time.Second)), 3.5)
}

func TestAFetchReplacesOnlyAListPrice(t *testing.T) {
	const earlier = "instance_type,usd_per_hour,region,effective_from"
	const marked = earlier + ",list_usd_per_hour\n"
	for text, want := range map[string][2]float64{ // the price in September, and in 2027
		marked + "a,1,r,,1":                           {2, 2},
		marked + "a,0.7,r,,1":                         {0.7, 0.7},
		marked + "a,1,r,,1\na,0.7,,,":                 {0.7, 0.7},
		marked + "a,1,r,,1\na,0.7,r,2026-08-01,":      {0.7, 0.7},
		marked + "a,1,r,,1\na,0.7,,2027-01-01,":       {2, 0.7},
		marked + "a,0.7,,,\na,1,r,2026-08-01,1":       {2, 2},
		earlier + "\na,0.7,r,":                        {0.7, 0.7},
		earlier + "\na,1,r,2026-08-01T03:10:07Z":      {1, 1},
		earlier + "\na,1,r,\na,0.7,r,2026-08-01":      {0.7, 0.7},
		earlier + ",currency\na,0.7,,,EUR\nb,1,,,US$": {0.7, 0.7},
	} {
		path := writeBook(t, text)
		mustExtend(t, path, august, tariff.Price{InstanceType: "a", Region: "r", OnDemand: 2})
		book, err := Load(path, "")
		testenv.Must(t, err)
		got := [2]float64{hourly(book, "a", august.AddDate(0, 1, 0)), hourly(book, "a", august.AddDate(1, 0, 0))}
		testenv.Equal(t, text, got, want)
	}
}

func TestABookThatAnEarlierReleaseFetchedGoesOnFollowingTheList(t *testing.T) {
	path := writeBook(t, "instance_type,usd_per_hour,reserved_usd_per_hour,region,effective_from\na,1,0.6,r,\n")
	price := tariff.Price{InstanceType: "a", Region: "r", OnDemand: 1, Reserved: 0.6}
	testenv.Equal(t, "unchanged", mustExtend(t, path, august, price).Unchanged, 1)
	price.OnDemand = 2
	testenv.Equal(t, "changed", mustExtend(t, path, august, price), Changes{Changed: 1})
}

func TestAnEditedReservedPriceStaysInForce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.csv")
	price := tariff.Price{InstanceType: "a", Region: "r", OnDemand: 1, Reserved: 0.7}
	mustExtend(t, path, august, price)
	testenv.Write(t, path, strings.Replace(testenv.Read(t, path), "a,1,0.7,", "a,1,0.4,", 1))
	testenv.Equal(t, "changes", mustExtend(t, path, august, price), Changes{Kept: []string{"a"}})
}

func TestEachRegionOfAnEarlierBookGoesOnFollowingTheList(t *testing.T) {
	path := writeBook(t, "instance_type,usd_per_hour,region\na,1,east\na,2,west\n")
	fetch := func(region string, price float64) Changes {
		list := []tariff.Price{{InstanceType: "a", Region: region, OnDemand: price}}
		changes, err := Extend(path, "east", list, august)
		testenv.Must(t, err)
		return changes
	}
	fetch("east", 1)
	fetch("west", 2)
	testenv.Equal(t, "changes", fetch("west", 1.5), Changes{Changed: 1})
}

func TestACurrencyColumnIsRead(t *testing.T) {
	book, err := Load(writeBook(t, "instance_type,usd_per_hour,Currency\na,1,usd\nb,1,€\nc,1,\nd,1,chf\n"), "")
	testenv.Must(t, err)
	testenv.Equal(t, "currencies", book.Currencies(), []string{"CHF", "EUR", "USD"})
}

func TestExtendingCreatesABookAndRefusesASecondRegion(t *testing.T) {
	const want = "instance_type,usd_per_hour,reserved_usd_per_hour,region,effective_from,list_usd_per_hour," +
		"list_reserved_usd_per_hour\na,1,,east,,1,\n"
	path := filepath.Join(t.TempDir(), "prices.csv")
	mustExtend(t, path, august, tariff.Price{InstanceType: "a", Region: "east", OnDemand: 1})
	_, err := Extend(path, "", []tariff.Price{{InstanceType: "b", Region: "west", OnDemand: 1}}, august)
	testenv.Contains(t, fmt.Sprint(err), "is unchanged", "costs.region")
	testenv.Equal(t, "the file", testenv.Read(t, path), want)
}

func TestExtendingFollowsALinkAndKeepsTheMode(t *testing.T) {
	target := writeBook(t, "instance_type,usd_per_hour\na,1\n")
	testenv.Must(t, os.Chmod(target, 0o640))
	link := filepath.Join(t.TempDir(), "link.csv")
	testenv.Must(t, os.Symlink(target, link))
	mustExtend(t, link, august, tariff.Price{InstanceType: "b", OnDemand: 2})
	testenv.Contains(t, testenv.Read(t, target), "\nb,2,")
	info, err := os.Stat(target)
	testenv.Must(t, err)
	testenv.Equal(t, "mode", info.Mode(), 0o640)
}

func TestABookIsNeitherReadNorExtendedPastItsLimit(t *testing.T) {
	const head = "instance_type,usd_per_hour,note\na,0.5,"
	path := writeBook(t, head+strings.Repeat("x", maxBookBytes-len(head)))
	fetched := []tariff.Price{{InstanceType: "b", OnDemand: 2}}
	_, err := Extend(path, "", fetched, august)
	testenv.Contains(t, fmt.Sprint(err), "is unchanged: it would be larger than the limit of 16 MB")
	_, err = Load(path, "")
	testenv.Must(t, err)

	testenv.Must(t, os.Truncate(path, maxBookBytes+1))
	_, ofLoad := Load(path, "")
	_, ofExtend := Extend(path, "", fetched, august)
	for _, err := range []error{ofLoad, ofExtend} {
		testenv.Contains(t, fmt.Sprint(err), path+" is larger than the limit of 16 MB")
	}
}

func TestABookMayBeAsLongAndAsWideAsASpreadsheet(t *testing.T) {
	const book = "instance_type,usd_per_hour\na,0.5"
	for _, c := range []struct{ atLimit, more, want string }{
		{book + strings.Repeat("\r\n", 1_048_575), "b,1", "more than 1048576 lines"},
		{book + strings.Repeat(",", 16_382), ",", "line 2 has more than 16384 cells"},
	} {
		_, err := parse([]byte(c.atLimit), "")
		testenv.Must(t, err)
		_, err = parse([]byte(c.atLimit+c.more), "")
		testenv.Contains(t, fmt.Sprint(err), c.want)
	}
}
