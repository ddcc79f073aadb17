package producers

import (
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestWhatCallsForAnEarlySnapshot(t *testing.T) {
	order := newKnownOrder([]job.Live{
		{ID: "5.h", State: job.Queued},
		{ID: "2.h", State: job.Queued, Priority: 3},
		{ID: "6.h", State: job.Held},
		{ID: "7.h", State: job.Queued},
	})
	for name, c := range map[string]struct {
		queued, prioritised string
		explained           bool
	}{
		"no change":              {"5.h 2.h 7.h", "2.h", true},
		"starts and submissions": {"2.h 9.h 10[].h 11.h", "2.h", true},
		"qorder":                 {"7.h 2.h 5.h", "2.h", false},
		"qorder with a new job":  {"5.h 9.h 7.h", "", false},
		"qorder of new jobs":     {"5.h 10.h 9.h", "", false},
		"qrls":                   {"5.h 6.h 7.h", "", false},
		"qsub -p":                {"5.h 9.h", "9.h", false},
	} {
		testenv.Equal(t, name, order.explains(strings.Fields(c.queued), strings.Fields(c.prioritised)), c.explained)
	}
}
