package reach

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const days = 400

var began = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func noon(day int) time.Time { return began.AddDate(0, 0, day).Add(12 * time.Hour) }

// record is job 7's. Start is the day that it gives for the run's start.
type record struct {
	day   int
	kind  string
	start int
}

func (r record) line() string {
	body := "requestor=root"
	switch r.kind {
	case "Q", "S":
		body = "user=ada "
	case "E", "R", "rerun":
		body = fmt.Sprintf("user=ada ctime=%d start=%d end=%d",
			noon(1).Unix(), noon(r.start).Unix(), noon(r.day).Unix())
	}
	if r.kind == "rerun" {
		return noon(r.day).Format("01/02/2006 15:04:05;E;7.h;") + body + " run_count=2"
	}
	return noon(r.day).Format("01/02/2006 15:04:05;") + r.kind + ";7.h;" + body
}

// find plans for the days 200 to 209. It returns the other days from which job 7 is wanted, and how many were skimmed.
func find(t *testing.T, overlapping bool, records []record) (wanted []int, skimmed int) {
	logs := Logs{Zone: time.UTC, IsOneDay: func(job.FileID) bool { return true }}
	for day := range days {
		logs.IDs = append(logs.IDs, job.FileID(began.AddDate(0, 0, day).Format("20060102T150405")+"-a"))
	}
	var lock sync.Mutex
	logs.Read = func(_ context.Context, id job.FileID, visit func(*wire.Line) error) error {
		lock.Lock()
		defer lock.Unlock()
		skimmed++
		for _, r := range records {
			if logs.IDs[r.day] == id {
				testenv.Must(t, visit(&wire.Line{Kind: wire.KindLine, Text: []byte(r.line())}))
			}
		}
		return nil
	}
	period := job.Span{From: began.AddDate(0, 0, 200).Unix(), To: began.AddDate(0, 0, 210).Unix()}
	plan, err := Find(t.Context(), logs, period, overlapping)
	testenv.Must(t, err)
	for _, id := range plan.Logs {
		if day := slices.Index(logs.IDs, id); !plan.IsOfPeriod(id) && plan.Wants(id, "7.h") && day < days-1 {
			wanted = append(wanted, day)
		}
	}
	return wanted, skimmed
}

func TestOnlyTheLogsThatARunReachesAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		records     []record
		wanted      []int
		mostSkimmed int
	}{
		"within the period":       {[]record{{202, "S", 0}, {203, "E", 202}}, nil, 50},
		"before it":               {[]record{{20, "S", 0}, {190, "E", 20}}, nil, 50},
		"a suspension long ago":   {[]record{{100, "S", 0}, {120, "z", 0}, {205, "E", 100}}, []int{100, 120}, 150},
		"an end long after":       {[]record{{205, "S", 0}, {300, "E", 205}}, []int{300}, 150},
		"an abort":                {[]record{{150, "S", 0}, {205, "A", 0}}, []int{150}, 130},
		"an abort while it waits": {[]record{{190, "Q", 0}, {205, "A", 0}}, nil, 60},
		"a late correction":       {[]record{{201, "S", 0}, {205, "A", 0}, {230, "E", 201}}, []int{230}, 50},
		"no end":                  {[]record{{205, "S", 0}}, nil, 202},
		"an earlier run": {
			[]record{{50, "S", 0}, {51, "R", 50}, {205, "S", 0}, {205, "rerun", 205}}, []int{50, 51}, 250,
		},
	} {
		wanted, skimmed := find(t, false, c.records)
		testenv.Equal(t, name, wanted, c.wanted)
		if skimmed > c.mostSkimmed {
			t.Errorf("%s: %d logs were skimmed", name, skimmed)
		}
	}
}

func TestARunThatOutlastsThePeriodIsFoundByItsStartOrItsEnd(t *testing.T) {
	for want, records := range map[string][]record{
		"[3 390]": {{3, "S", 0}, {390, "E", 3}},
		"[3]":     {{3, "S", 0}},
		"[390]":   {{390, "E", 3}},
		"[]":      {{3, "S", 0}, {190, "E", 3}},
	} {
		wanted, _ := find(t, true, records)
		testenv.Equal(t, strings.Trim(want, "[]"), fmt.Sprint(wanted), want)
	}
}
