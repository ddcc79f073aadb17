package budget

import (
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheForecastGoesOnAtTheLastWeeksPace(t *testing.T) {
	day := func(n float64) int64 { return 20000*Day + int64(n*Day) }
	book := NewBook("project", nil, []Budget{{Value: "a", Amount: 100, Period: job.Span{From: day(0), To: day(30)}}})
	for _, c := range []struct {
		what      string
		now, want float64
		sum       Sum
	}{
		{"before the period", -1, 0, Sum{}},
		{"on its third day", 2.5, 10 + 27.5*4, Sum{Spent: 9, Accruing: 1, Recent: 10}},
		{"after three weeks", 20.5, 90 + 9.5*2, Sum{Spent: 90, Recent: 15}},
		{"after a credit", 20.5, 90, Sum{Spent: 90, Recent: -15}},
		{"after the period", 31, 90, Sum{Spent: 90, Recent: 15}},
	} {
		testenv.Equal(t, c.what, *book.Balance(book.All[0], c.sum, time.Unix(day(c.now), 0)).Forecast, c.want)
	}
}

func TestSpentAndAccruingAddUpToTheRoundedTotal(t *testing.T) {
	book := NewBook("project", nil, []Budget{{Value: "a", Amount: 2.01, Period: job.Always}})
	got := book.Balance(book.All[0], Sum{Spent: 1.004, Accruing: 1.001}, time.Unix(1000, 0))
	testenv.Equal(t, "amounts", []float64{got.Spent, got.Accruing}, []float64{1, 1.01})
	testenv.Equal(t, "whether 2.005 uses up 2.01", got.Over, true)
	testenv.Equal(t, "the forecast for no end", got.Forecast, nil)
}
