package pricebook

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const requiredColumns = "instance_type,usd_per_hour,"

func TestAMisspeltColumnWhoseValuesWouldCountIsRefused(t *testing.T) {
	for _, c := range []struct{ text, region, meant string }{
		{"effective_form\na,0.5,\nb,0.5,2027-01-01", "", fromColumn},
		{"effective_form\na,0.5,\na,0.4,2027-01-01", "", fromColumn},
		{"Efective From\na,0.5,01/02/2027", "", fromColumn},
		{"EffectiveFrom\na,0.5,2027-01-01", "", fromColumn},
		{"reserved_usd_per_hr\na,0.5,$0.3", "", reservedColumn},
		{"regoin\na,0.5,east\nb,0.5,west", "", regionColumn},
		{"regions\na,0.5,east", "west", regionColumn},
		{"format_verison\na,0.5,2", "", versionColumn},
	} {
		_, err := parse([]byte(requiredColumns+c.text), c.region)
		testenv.Contains(t, fmt.Sprint(err), "line 1: the column", "call it "+c.meant)
	}
}

func TestAColumnThatChangesNothingMayHaveAnyName(t *testing.T) {
	for _, text := range []string{
		"effective_form\na,0.5,\nb,0.5,n/a",
		"effective_for\na,0.5,students",
		"effective_to\na,0.5,2027-01-01",
		"regoin\na,0.5,East\nb,0.5,east",
		"reason,version\na,0.5,list,2\nb,0.5,deal,3",
		"format_verison\na,0.5,1",
		"reserved_usd_per_year\na,0.5,2600",
		"reserved_usd_per_hour,reserved_aud_per_hour\na,0.5,0.3,0.45",
	} {
		for _, region := range []string{"", "EAST"} {
			book, err := parse([]byte(requiredColumns+text), region)
			testenv.Must(t, err)
			testenv.Equal(t, text, hourly(book, "a", august), 0.5)
		}
	}
}

func TestExtendingDoesNotHideAMisspeltColumn(t *testing.T) {
	const text = requiredColumns + "effective_form\na,0.5,2027-01-01\n"
	path := writeBook(t, text)
	_, err := Extend(path, "", []tariff.Price{{InstanceType: "b", Region: "east", OnDemand: 1}}, august)
	testenv.Contains(t, fmt.Sprint(err), `"effective_form" would be ignored`)
	testenv.Equal(t, "the file", testenv.Read(t, path), text)
}
