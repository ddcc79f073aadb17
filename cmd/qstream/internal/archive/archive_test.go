package archive

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// midnight begins 1 September 2026.
const midnight = 1788220800

// site charges 1 for each CPU and minute.
type site struct {
	*Archive
	t       *testing.T
	broker  *kafkatest.Broker
	offsets map[int]int64
}

func newSite(t *testing.T, mostRuns int) *site {
	t.Parallel()
	rates := []tariff.Rate{{CoreHour: 60, Given: []string{"core_hour"}}}
	prices, err := tariff.New(tariff.Costs{Rates: rates}, nodeclass.Nodes{})
	testenv.Must(t, err)
	s := &site{t: t, broker: kafkatest.Start(t), offsets: map[int]int64{}}
	inForce := func() *tariff.Tariff { return prices }
	s.Archive = New(Options{Tariff: inForce, MostRuns: mostRuns, Log: slog.New(slog.DiscardHandler)})
	testenv.Equal(t, "before it runs", s.Check(), ErrLoading)
	kafkatest.Go(t, func(ctx context.Context) error { return s.Run(ctx, s.broker.Bus) })
	return s
}

func record(kind string, id int, start, minute int64) string {
	stamp := time.Unix(midnight+60*minute, 0).UTC().Format("01/02/2006 15:04:05")
	text := fmt.Sprintf("user=ada ctime=%d start=%d exec_host=n1/0 exec_vnode=(n1:ncpus=1) ",
		midnight, midnight+60*start)
	switch kind {
	case "E":
		text += fmt.Sprintf("end=%d Exit_status=0", midnight+60*minute)
	case "A":
		text = "Job deleted"
	}
	return fmt.Sprintf("%s;%s;%d.h;%s", stamp, kind, id, text)
}

func (s *site) logs(day int, lines ...string) {
	var records []*kgo.Record
	for _, text := range lines {
		at := job.Position{File: job.FileID(fmt.Sprintf("202609%02dT000000-a", day)), Offset: s.offsets[day]}
		s.offsets[day] += int64(len(text)) + 1
		source := s.broker.Config.Source()
		line := &wire.Line{Source: source, Position: at, Kind: wire.KindLine, Timezone: "UTC", Text: []byte(text)}
		records = append(records, s.broker.RawRecord(line))
	}
	for batch := range slices.Chunk(records, 1000) { // as the producer does; all at once may pass the topic's limit
		s.broker.Write(batch...)
	}
}

func (s *site) awaitSpend(want string) {
	s.t.Helper()
	var got string
	defer func() { testenv.Equal(s.t, "runs and cost", got, want) }()
	testenv.Eventually(s.t, want, func() bool {
		r := report.New(report.Options{By: []string{"user"}})
		err := s.Fill(r, Clusters{})
		got = fmt.Sprintf("%d for %.0f", r.Total.Jobs, r.Total.Cost())
		return err == nil && s.Check() == nil && got == want
	})
}

func TestARunCountsOnceThroughACorrectionAndARestoredDay(t *testing.T) {
	const day = 24 * 60
	s := newSite(t, 1000)
	s.logs(2, record("S", 1, day, day), record("A", 1, 0, day+10), record("S", 2, day+30, day+30))
	s.awaitSpend("1 for 10")
	s.logs(2, record("E", 1, day, day+60), record("E", 3, 100, day+100))
	s.awaitSpend("2 for 1500")
	s.logs(1, record("S", 3, 100, 100), record("E", 4, 0, 105))
	s.awaitSpend("3 for 1605")

	going, err := s.Going(Whose{User: "ada"})
	testenv.Must(t, err)
	testenv.Equal(t, "what goes on", fmt.Sprint(len(going), " ", going[0].JobID), "1 2")
	hour := func(n int64) int64 { return midnight + 60*day + 3600*n }
	steps, err := s.Activity(Whose{}, []int64{hour(0), hour(1), hour(2)}, hour(2))
	testenv.Must(t, err)
	testenv.Equal(t, "core-minutes", fmt.Sprintf("%.0f %.0f", 60*steps[0].CoreHours, 60*steps[1].CoreHours), "150 100")
	testenv.Equal(t, "the longest wait", steps[0].Wait(95), 60*(day+30))
}

func TestTheOldestRunsAreLetGoAndTheirPeriodIsLeftToTheRawTopic(t *testing.T) {
	testenv.SkipIfShort(t, "some seconds")
	s := newSite(t, chunkRuns)
	var lines []string
	for id := range 2*chunkRuns + 1 {
		minute := int64(id / chunkRuns)
		lines = append(lines, record("E", id, minute, minute+1))
	}
	s.logs(1, lines...)
	s.awaitSpend(fmt.Sprintf("%d for %[1]d", chunkRuns+1))
	latest, _, err := s.Ended(Whose{}, 2)
	testenv.Must(t, err)
	testenv.Equal(t, "the last runs of two chunks", latest[0].JobID+" "+latest[1].JobID, "65536 65535")
	for from, want := range map[int64]bool{midnight + 60: false, midnight + 61: true} {
		r := report.New(report.Options{By: []string{"user"}, From: time.Unix(from, 0)})
		testenv.Equal(t, fmt.Sprint("whether it has all from ", from), s.CanFill(r, Clusters{}), want)
	}
}
