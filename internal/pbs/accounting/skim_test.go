package accounting

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// entriesBy describes what one of a joiner's methods makes of a text, and counts the records that it did not parse.
func entriesBy(add func(*Joiner, Line, func(*Entry)), text string) (entries []string, skimmed int) {
	var joiner Joiner
	var parser Parser
	keep := func(e *Entry) {
		if e.Err != nil {
			entries = append(entries, fmt.Sprint(e.Offset, e.Err))
			return
		}
		if e.Record.unread != "" {
			skimmed++
		}
		e.Event(0)
		again := parser.Entry(e.Text)
		entries = append(entries, fmt.Sprintf("%d %q %q %q", e.Offset, again.Text, e.Record.Attrs, again.Record.Attrs))
	}
	offset := 0
	for line := range strings.Lines(text) {
		add(&joiner, Line{Text: strings.TrimSuffix(line, "\n"), Offset: int64(offset)}, keep)
		offset += len(line)
	}
	joiner.Flush(keep)
	return entries, skimmed
}

func TestMostRecordsOfARealLogAreSkimmed(t *testing.T) {
	log := testenv.Read(t, testenv.Testdata("openpbs", "four-users", "20261225"))
	_, skimmed := entriesBy((*Joiner).Skim, log)
	testenv.Equal(t, "skimmed", skimmed, strings.Count(log, ";Q;")+strings.Count(log, ";S;")+strings.Count(log, ";E;"))
}

func FuzzSkimmingGivesTheSameEntries(f *testing.F) {
	lines := strings.SplitAfter(testenv.Read(f, testenv.Testdata("openpbs", "lifecycle", "20261225")), "\n")
	for i := 0; i+3 < len(lines); i += 2 {
		f.Add(strings.Join(lines[i:i+3], ""))
	}
	for line := range strings.Lines(testenv.Read(f, testenv.Testdata("line-cases.jsonl"))) {
		var c struct{ Line string }
		testenv.Must(f, json.Unmarshal([]byte(line), &c))
		f.Add(c.Line + "\n" + lines[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := entriesBy((*Joiner).Add, text)
		got, _ := entriesBy((*Joiner).Skim, text)
		testenv.Equal(t, "entries", got, want)
	})
}
