package progressbar

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheLineShowsWhatIsKnownAndFitsTheTerminal(t *testing.T) {
	for name, c := range map[string]struct {
		done, total int64
		columns     int
		want        string
	}{
		"no total":           {5, 0, 37, "work  10s"},
		"nothing done":       {0, 8, 37, "work [        ]   0%"},
		"a quarter":          {2, 8, 37, "work [==      ]  25%  30s left"},
		"more than all":      {9, 8, 37, "work [========] 100%"},
		"less than nothing":  {-1, 8, 37, "work [        ]   0%"},
		"a narrow terminal":  {2, 8, 13, "work []  25%"},
		"one of no set size": {8, 8, 0, "work [" + strings.Repeat("=", 30) + "] 100%"},
	} {
		testenv.Equal(t, name, line("work", c.done, c.total, 10*time.Second, c.columns), c.want)
	}
}

func TestOnlyLongWorkIsDrawnAndThenErased(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		200 * time.Millisecond: "",
		300 * time.Millisecond: "\r\x1b[Kwork [====    ]  50%  0s left\r\r\x1b[K",
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			bar := &Bar{label: "work", total: 4}
			bar.start(&terminal, func() int { return 37 })
			bar.Set(2)
			time.Sleep(duration)
			bar.Close()
			bar.Close()
			testenv.Equal(t, duration.String(), terminal.String(), want)
		})
	}
}
