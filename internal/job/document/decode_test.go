package document_test

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func decode(t *testing.T, json string) document.Fields {
	fields, err := document.Decode([]byte(json))
	testenv.Must(t, err)
	return fields
}

func TestASitesFieldIsNotTakenForOursInAnotherCase(t *testing.T) {
	fields := decode(t, `{"schema_version":1,"cluster":"hpc","scheduler":"pbs","stream":"s","seq":9,
		"Cluster":"x","SEQ":"y","cost":2.5,"Cost":"5"}`)
	got, err := fields.Envelope()
	testenv.Must(t, err)
	testenv.Equal(t, "the envelope", got, envelope)
	for name, want := range map[string]float64{"cost": 2.5, "Cost": 0, "absent": 0} {
		number, isNumber := fields.Number(name)
		testenv.Equal(t, name, number, want)
		testenv.Equal(t, name+" is a number", isNumber, want != 0)
	}
}

func TestAnEnvelopesFieldMayBeAbsentButNotOfAnotherType(t *testing.T) {
	_, err := decode(t, `{}`).Envelope()
	testenv.Must(t, err)
	_, err = decode(t, `{"seq":"9"}`).Envelope()
	if err == nil {
		t.Fatal("a text was taken for a number")
	}
	testenv.Contains(t, err.Error(), "seq: ")
}

func TestAnyFieldCanBeSpelt(t *testing.T) {
	fields := decode(t, `{"user":"a\"b","cost":2.0,"nodes":["n1","n2"],"odd":[1],"requested":{"ncpus":4}}`)
	for name, want := range map[string][]string{
		"user": {`a"b`}, "cost": {"2.0"}, "nodes": {"n1", "n2"}, "odd": {"[1]"}, "requested.ncpus": {"4"},
		"absent": nil, "requested.mem": nil, "user.name": nil,
	} {
		testenv.Equal(t, name, fields.Values(name), want)
	}
}

func TestADigestIgnoresOnlyTheEnvelopeAndTheOrder(t *testing.T) {
	digest := decode(t, `{"stream":"a","seq":1,"start":1,"end":2}`).Digest()
	for other, isSame := range map[string]bool{
		`{"end":2,"start":1,"stream":"b","seq":2,"cluster":"c","scheduler":"d","schema_version":3}`: true,
		`{"start":2,"end":1}`:          false,
		`{"start":1,"end":2,"cost":0}`: false,
	} {
		testenv.Equal(t, other, decode(t, other).Digest() == digest, isSame)
	}
}
