package statejson

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// noon is half past twelve on a Wednesday.
var noon = time.Date(2026, time.August, 26, 12, 30, 0, 0, time.UTC)

// pastOfRuns is what the route shows at noon. Each run ends at noon and has an id of its own, unless it says otherwise.
func pastOfRuns(t *testing.T, period string, runs ...object) past {
	f := newPastFollower(Options{})
	for i, fields := range runs {
		whole := object{"run_id": fmt.Sprint("run", i), "end": noon.Unix()}
		maps.Copy(whole, fields)
		f.addJob(jobDocument(t, whole), noon)
	}
	return f.describe(hpc1, period, "", noon)
}

func rejectAt(stage string, seq int64) schemas.Reject {
	envelope := schemas.Envelope{Cluster: hpc1.Cluster, Scheduler: hpc1.Scheduler, Stream: "a", Seq: seq}
	return schemas.Reject{Envelope: envelope, Stage: stage, File: "20260824", Offset: seq, Reason: "torn", Line: "x"}
}

func TestARunCountsOnce(t *testing.T) {
	for name, test := range map[string]struct {
		runs []object
		want float64
	}{
		"the same id":            {[]object{{"run_id": "x", "cost": 1}, {"run_id": "x", "cost": 2}}, 1},
		"an earlier seq":         {[]object{{"seq": 5, "cost": 1}, {"seq": 4, "cost": 2}}, 1},
		"two runs of one line":   {[]object{{"seq": 5, "cost": 1}, {"seq": 5, "cost": 2}}, 3},
		"the log was sent again": {[]object{{"seq": 5, "cost": 1}, {"stream": "b", "cost": 2}}, 2},
	} {
		testenv.Equal(t, name, pastOfRuns(t, "day", test.runs...).Spend.Total.Cost, test.want)
	}
}

func TestACorrectionTakesThePlaceOfTheGuess(t *testing.T) {
	guess := object{"run_id": "x", "user": "ada", "cost": 8, "end": noon.Add(-3 * time.Hour).Unix()}
	correction := object{"run_id": "x", "user": "ada", "cost": 80, "Exit_status": 0, "qstream": object{"revision": 1}}
	for name, runs := range map[string][]object{
		"once":           {guess, correction},
		"both come anew": {guess, correction, guess, correction},
	} {
		shown := pastOfRuns(t, "day", runs...)
		testenv.Equal(t, name+": the total", shown.Spend.Total, sum{Cost: 80, Runs: 1})
		testenv.Equal(t, name+": the guess's hour", shown.Spend.Bars[20].Total, sum{})
		testenv.Equal(t, name+": the latest runs", len(shown.Latest), 1)
	}
}

func TestWhatIsNoJobDocumentIsPassedOver(t *testing.T) {
	shown := pastOfRuns(t, "day", object{"run_id": ""}, object{"seq": "1"}, object{"cost": "dear"}, object{"end": "x"})
	testenv.Equal(t, "the latest runs", shown.Latest, nil)
}

func TestASitesResourceIsNotTakenForTheCost(t *testing.T) {
	shown := pastOfRuns(t, "day", object{"Cost": "9"}, object{"cost": 0})
	testenv.Equal(t, "the total", shown.Spend.Total, sum{Runs: 2, Unpriced: 1})
}

func TestTheLatestRunsGoByTheirEndAndHaveShortNames(t *testing.T) {
	runs := []object{{"end": 100, "jobname": "x" + strings.Repeat("é", 500)}}
	for end := range 20 {
		runs = append(runs, object{"end": end})
	}
	latest := pastOfRuns(t, "day", runs...).Latest
	var ends []int64
	for _, r := range latest {
		ends = append(ends, r.End)
	}
	testenv.Equal(t, "ends", ends, []int64{100, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9})
	testenv.Equal(t, "the name", latest[0].Name, "x"+strings.Repeat("é", 99)+"…")
}

func TestARunFallsInTheBarOfItsEnd(t *testing.T) {
	firstBar := time.Date(2026, time.August, 25, 13, 0, 0, 0, time.UTC).Unix()
	runs := []object{
		{"end": firstBar - 1, "user": "ada", "cost": 1},
		{"end": firstBar, "user": "ada", "cost": 2},
		{"user": "bob", "cost": 4},
		{"end": noon.Add(2 * time.Hour).Unix(), "user": "ada", "cost": 8},
	}
	today := pastOfRuns(t, "day", runs...).Spend
	ada := sum{Cost: 2, Runs: 1}
	bob := sum{Cost: 4, Runs: 1}
	testenv.Equal(t, "the day", today.Total, sum{Cost: 6, Runs: 2})
	testenv.Equal(t, "the first bar", today.Bars[0], bar{Start: firstBar, Total: ada, Parts: []sum{{}, ada}})
	testenv.Equal(t, "the last bar's parts", today.Bars[23].Parts, []sum{bob, {}})

	thisWeek := pastOfRuns(t, "year", runs...).Spend.Bars[51]
	testenv.Equal(t, "Monday", thisWeek.Start, time.Date(2026, time.August, 24, 0, 0, 0, 0, time.UTC).Unix())
	testenv.Equal(t, "all but the run from the future", thisWeek.Total.Cost, 7)
}

func TestBarsThatLeaveThePeriodAreForgotten(t *testing.T) {
	var s spending
	for hour := range 100 {
		now := noon.Add(time.Duration(hour) * time.Hour)
		s.add(run{End: now.Unix()}, sum{Runs: 1}, now)
	}
	testenv.Equal(t, "the day's buckets", len(s[0]), 24)
}

func TestManyUsersKeepTheTotalExactAndTheMemoryBounded(t *testing.T) {
	const users = 20_000
	var s spending
	for i := 1; i <= users; i++ {
		s.add(run{End: noon.Unix(), values: []string{fmt.Sprint("u", i)}}, sum{Cost: float64(i), Runs: 1}, noon)
	}
	for _, b := range s[0] {
		testenv.Equal(t, "at most 400 names are kept", len(b.tallies[0].values) <= 400, true)
	}
	byUser := s.describe("day", []string{"user"}, "user", noon).Breakdowns[0]
	const others = users - 7
	testenv.Equal(t, "the dearest", byUser.Top[0], namedSum{Value: "u20000", Sum: sum{Cost: users, Runs: 1}})
	testenv.Equal(t, "the others", byUser.Others, sum{Cost: others * (others + 1) / 2, Runs: others})
	testenv.Equal(t, "approximate", byUser.Approximate, true)
}

func TestEachStagesRejectsCountOnce(t *testing.T) {
	var rejects rejectedLines
	for seq := range int64(8) {
		rejects.add(rejectAt("process", seq))
	}
	rejects.add(rejectAt("process", 7))
	rejects.add(rejectAt("opensearch", 2))
	testenv.Equal(t, "the count", rejects.count, 9)
	testenv.Equal(t, "those shown", len(rejects.latest), 5)
	testenv.Equal(t, "the newest", rejects.latest[0].Stage, "opensearch")

	sentAgain := rejectAt("process", 0)
	sentAgain.Stream = "b"
	rejects.add(sentAgain)
	testenv.Equal(t, "in a new stream", rejects.count, 1)
}

func TestLoadingEndsThoughCompactionLeftGaps(t *testing.T) {
	l := loading{total: 100, unread: map[topicPartition]offsetRange{{"jobs", 0}: {start: 20, end: 120}}}
	l.note([]*kgo.Record{{Topic: "jobs", Offset: 44}})
	testenv.Equal(t, "after one message", l.fraction(), 0.25)
	l.note([]*kgo.Record{{Topic: "jobs", Offset: 130}, {Topic: "jobs", Partition: 1, Offset: 5}})
	testenv.Equal(t, "after new ones", l.fraction(), 1)
}

func TestSpendIsDividedByLabelsAndKeepsToOneCurrency(t *testing.T) {
	f := newPastFollower(Options{Labels: []string{"department"}, Currency: "EUR"})
	inEuros := object{"currency": "EUR", "labels": object{"department": "art"}}
	f.addJob(jobDocument(t, object{"run_id": "a", "end": noon.Unix(), "cost": 2, "qstream": inEuros}), noon)
	f.addJob(jobDocument(t, object{"run_id": "b", "end": noon.Unix(), "cost": 4, "department": "free"}), noon)
	shown := f.describe(hpc1, "", "department", noon)
	testenv.Equal(t, "the cost", shown.Spend.Total.Cost, 2)
	testenv.Equal(t, "the unpriced", shown.Spend.Total.Unpriced, 1)
	testenv.Contains(t, shown.Latest[0].Unpriced, "priced in USD")
	testenv.Equal(t, "the labels", []string{shown.Latest[0].values[2], shown.Latest[1].values[2]}, []string{"", "art"})
}
