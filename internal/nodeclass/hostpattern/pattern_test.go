package hostpattern

import (
	"strings"
	"testing"
)

func TestAPatternMatchesItsHostsAndNoOthers(t *testing.T) {
	for _, c := range []struct{ pattern, matches, others string }{
		{"n1", "n1 N1 n1.example.org n1.example.org.", "n10 n01 xn1 x.n1"},
		{"a-01-[001-018]", "a-01-001 a-01-018 a-01-010.example.org", "a-01-000 a-01-019 a-01-1 a-01-0010"},
		{"GPU[1, 3]", "gpu1 gpu3", "gpu2"},
		{"n[1-18]", "n1 n9 n18", "n0 n01 n19 n180 n"},
		{"n[08-100]", "n08 n99 n100", "n8 n008 n101"},
		{"n[1,3,10-11]", "n1 n3 n10 n11", "n2 n12 n13"},
		{"r[1-2]n[01-04]", "r1n01 r2n04", "r3n01 r1n05"},
		{"n[1-2][01-04]", "n101 n204", "n105 n301"},
		{"n[1-2]0", "n10 n20", "n30 n1"},
		{"n[1-2]*", "n1 n2-ib", "n10 n3"},
		{"n[0-99999999999]", "n12345678901", "n999999999999999999999999"},
		{"gpu*", "gpu gpu1 GPU-a.example.org", "cpu1 a.gpu1"},
		{"*gpu", "biggpu", "n1.gpu"},
		{"n?", "n1 na", "n n12"},
		{"n1.a.example.org", "n1 n1.a.example.org", "n1.b.example.org n2"},
		{"*.gpu.example.org", "n1.gpu.example.org", "n1 n1.cpu.example.org"},
		{"10.0.0.[1-9]", "10.0.0.1", "10.0.0.10"},
		{"10", "10", "10.0.0.1"},
	} {
		pattern, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for host := range strings.FieldsSeq(c.matches) {
			if !pattern.Match(host) {
				t.Errorf("%s does not match %s", c.pattern, host)
			}
		}
		for _, host := range append(strings.Fields(c.others), "") {
			if pattern.Match(host) {
				t.Errorf("%s matches %q", c.pattern, host)
			}
		}
	}
}

// With backtracking, none of these would end.
func TestAPatternWithVeryManyWaysToMatchIsAnswered(t *testing.T) {
	for _, c := range []struct{ pattern, host string }{
		{strings.Repeat("*a", 40), strings.Repeat("a", 200)},
		{strings.Repeat("*", 40), strings.Repeat("a", 200)},
		{strings.Repeat("*?", 40), strings.Repeat("a", 200)},
		{strings.Repeat("[1-18446744073709551615]", 40), strings.Repeat("1", 200)},
		{"*[1-99]", strings.Repeat("1", 200_000)},
	} {
		pattern, err := Parse(c.pattern + "b")
		if err != nil {
			t.Fatal(err)
		}
		if !pattern.Match(c.host+"b") || pattern.Match(c.host+"c") {
			t.Errorf("%sb must match the host that ends in b, and not that in c", c.pattern)
		}
	}
}

func TestABadPatternIsRefusedWithItsCause(t *testing.T) {
	for pattern, cause := range map[string]string{
		"":          "empty",
		"n[1-3":     "not closed",
		"n1-3]":     "use letters",
		"n[]":       "hold numbers",
		"n[a-c]":    "hold numbers",
		"n[1-]":     "hold numbers",
		"n[1-2-3]":  "hold numbers",
		"n[9-1]":    "backwards",
		"n[1-018]":  "same width",
		"n[001-18]": "same width",
		"n1,n2":     "item of its own",
		"n1 n2":     "item of its own",
		"n{1..3}":   "use letters",

		"n[1-99999999999999999999]": "too large",
	} {
		if _, err := Parse(pattern); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", pattern, err, cause)
		}
	}
}
