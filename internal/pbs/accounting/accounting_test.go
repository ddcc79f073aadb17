package accounting

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func join(text string) (entries []Entry) {
	var joiner Joiner
	keep := func(e *Entry) {
		entries = append(entries, *e)
		entries[len(entries)-1].Record.Attrs = slices.Clone(e.Record.Attrs)
	}
	offset := 0
	for line := range strings.Lines(text) {
		joiner.Add(Line{Text: strings.TrimSuffix(line, "\n"), Offset: int64(offset)}, keep)
		offset += len(line)
	}
	joiner.Flush(keep)
	return entries
}

func TestLinesThatBrokeOtherParsers(t *testing.T) {
	for line := range strings.Lines(testenv.Read(t, testenv.Testdata("line-cases.jsonl"))) {
		var c struct {
			Name, Line string
			Expect     *struct {
				Type  string
				JobID string `json:"job_id"`
				Attrs map[string]string
			}
		}
		testenv.Must(t, json.Unmarshal([]byte(line), &c))
		t.Run(c.Name, func(t *testing.T) {
			entries := join(c.Line)
			if len(entries) != 1 || (entries[0].Err != nil) != (c.Expect == nil) {
				t.Fatalf("got %+v", entries)
			}
			if c.Expect == nil {
				return
			}
			record := entries[0].Record
			testenv.Equal(t, "type and id", string(record.Type)+" "+record.ID, c.Expect.Type+" "+c.Expect.JobID)
			for key, value := range c.Expect.Attrs {
				testenv.Equal(t, key, record.Attrs.Get(key), value)
			}
		})
	}
}

const (
	queued = "03/09/2026 10:15:00;Q;1.h;user=ada group=eng queue=workq ctime=1 Resource_List.select=1:ncpus=1 "
	ended  = "03/09/2026 10:16:00;E;2.h;user=ada group=eng ctime=1 start=5 end=9 Exit_status=0"
)

func TestAWholeRecordIsNotHeldBack(t *testing.T) {
	for _, text := range []string{
		queued,
		ended,
		"03/09/2026 10:15:00;D;1.h;requestor=ada@h",
		"03/09/2026 10:15:00;Q;1.h;queue=batch",
		"03/09/2026 10:15:00;X;1.h;new=type",
	} {
		emitted := 0
		new(Joiner).Add(Line{Text: text}, func(e *Entry) {
			testenv.Must(t, e.Err)
			emitted++
		})
		testenv.Equal(t, text, emitted, 1)
	}
}

func TestDamageCostsOnlyTheDamagedLine(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"prose":                  {"hello\n" + ended, "reject E"},
		"cut by a crash":         {ended[:50] + "\n" + queued, "reject Q"},
		"cut, with no newline":   {ended[:50] + queued, "reject Q"},
		"cut, then NULs":         {ended[:50] + "\x00\x00\x00" + queued, "reject Q"},
		"NULs before a record":   {"\x00\x00\x00" + ended, "E"},
		"an account never ends":  {`03/09/2026 10:15:00;E;1.h;user=ada account="x` + "\n" + ended, "reject E"},
		"a server log":           {"03/09/2026 10:15:00;0008;Server@h;Job;1.h;Job Queued", "reject"},
		"the 30th of February":   {strings.Replace(ended, "03/09", "02/30", 1), "reject"},
		"too many attributes":    {ended + strings.Repeat(" a=1", maxAttrs) + "\n" + ended, "reject E"},
		"Latin-1 in the account": {strings.Replace(ended, "ctime", "account=\"Z\xfcrich\" project=p ctime", 1), "E"},
	} {
		var got []string
		for _, entry := range join(c.text) {
			if entry.Err != nil {
				got = append(got, "reject")
			} else {
				got = append(got, string(entry.Record.Type))
			}
		}
		testenv.Equal(t, name, strings.Join(got, " "), c.want)
	}
}

func TestQuantities(t *testing.T) {
	for text, want := range map[string]float64{
		"4": 4, "0.5": 0.5, "-3": -3, "8gb": 8 << 30, "2KB": 2048, "2kw": 16384, "120:00:00": 432000, "01:30": 90,
	} {
		got, _, ok := Quantity(text)
		testenv.Equal(t, text, fmt.Sprint(got, ok), fmt.Sprint(want, true))
	}
	for _, text := range []string{
		"", "nan", "1e5", "0x10", "12d", "1:ncpus=1", "1.2.3", "-1gb", ".",
		"27.84W", "27.84w", "300W", "2kW", "1.5kw",
	} {
		if _, _, ok := Quantity(text); ok {
			t.Errorf("%q is taken for a quantity", text)
		}
	}
	for indices, want := range map[string]int{"1-10": 10, "0-8:4": 3, "3-4,8,10": 4, "1-10%2": 10, "-": 0} {
		testenv.Equal(t, indices, ArraySize(indices), want)
	}
	for index, want := range map[int64]bool{0: true, 2: false, 8: true, 9: false, 11: true, 12: false} {
		testenv.Equal(t, fmt.Sprint("index ", index), ArrayHas("0-9:4,11%2", index), want)
	}
}

// Each case is the next record of one log. New York moves its clocks at 02:00 on 8 March and 1 November 2026.
func TestBothDaylightSavingChanges(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	testenv.Must(t, err)
	var clock Clock
	for _, c := range [][2]string{
		{"03/08/2026 01:59:59;r;1.h;", "2026-03-08 06:59:59"},
		{"03/08/2026 03:00:00;r;1.h;", "2026-03-08 07:00:00"},
		{"11/01/2026 00:30:00;r;1.h;", "2026-11-01 04:30:00"},
		{"11/01/2026 01:50:00;r;1.h;", "2026-11-01 05:50:00"},
		{"11/01/2026 01:10:00;r;1.h;", "2026-11-01 06:10:00"},
		{"11/01/2026 01:55:00;r;1.h;", "2026-11-01 06:55:00"},
		{"11/01/2026 02:00:00;r;1.h;", "2026-11-01 07:00:00"},
	} {
		record, err := Parse(c[0])
		testenv.Must(t, err)
		testenv.Equal(t, c[0], clock.Time(&record, zone).UTC().Format(time.DateTime), c[1])
	}
	// With no record before it, only its own time tells which 01:30 this is.
	second := time.Date(2026, 11, 1, 6, 30, 0, 0, time.UTC)
	record, err := Parse(fmt.Sprint("11/01/2026 01:30:00;E;1.h;user=a end=", second.Unix()))
	testenv.Must(t, err)
	testenv.Equal(t, "the second 01:30", new(Clock).Time(&record, zone).UTC(), second)
}

func FuzzRecords(f *testing.F) {
	lines := strings.SplitAfter(testenv.Read(f, testenv.Testdata("openpbs", "lifecycle", "20261225")), "\n")
	for i := 0; i+3 < len(lines); i += 9 {
		f.Add(strings.Join(lines[i:i+3], ""))
	}
	f.Fuzz(func(t *testing.T, text string) {
		last := int64(-1)
		for _, entry := range join(text) {
			if entry.Offset <= last || !utf8.ValidString(entry.Text) {
				t.Fatalf("an entry at %d follows one at %d, or is not UTF-8: %q", entry.Offset, last, entry.Text)
			}
			last = entry.Offset
			keys := map[string]bool{}
			for _, attr := range entry.Record.Attrs {
				if keys[attr.Key] || keyLength(attr.Key+"=") != len(attr.Key) {
					t.Fatalf("the key %q is repeated or would need escaping", attr.Key)
				}
				keys[attr.Key] = true
				Quantity(attr.Value)
				ParseSelect(attr.Value)
				parseHosts(attr.Value)
			}
		}
	})
}
