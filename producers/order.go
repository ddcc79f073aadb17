package producers

import (
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// knownOrder is what the last snapshot said of the order of the waiting jobs. The log has no
// record of qorder or qrls, nor the priority given to qsub. A list of ids, which is cheap,
// shows whether one of those has happened since, and so whether a listing is worth its cost.
type knownOrder struct {
	jobs map[string]listedJob
}

type listedJob struct {
	place             int
	held, prioritised bool
}

func newKnownOrder(listed []job.Live) *knownOrder {
	order := &knownOrder{jobs: make(map[string]listedJob, len(listed))}
	for place, j := range listed {
		order.jobs[j.ID] = listedJob{place: place, held: j.State == job.Held, prioritised: j.Priority != 0}
	}
	return order
}

// explains reports whether the server's lists differ from the snapshot only by jobs that
// have left, and by plain jobs that have been added at the end.
func (o *knownOrder) explains(queued, prioritised []string) bool {
	for _, id := range prioritised {
		if !o.jobs[id].prioritised {
			return false
		}
	}
	previous := -1
	for _, id := range queued {
		j, known := o.jobs[id]
		if !known {
			// New jobs belong behind all known ones, in the order of their submission.
			j.place = len(o.jobs) + sequenceNumber(id)
		}
		wasReleased := j.held
		if wasReleased || j.place < previous {
			return false
		}
		previous = j.place
	}
	return true
}

func sequenceNumber(id string) int {
	digits, _, _ := strings.Cut(strings.Replace(id, "[]", "", 1), ".")
	number, _ := strconv.Atoi(digits) // an odd id costs a listing at worst
	return number
}
