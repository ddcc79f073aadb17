package producers

import (
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/wire"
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

func newKnownOrder(listed []wire.Job) *knownOrder {
	order := &knownOrder{jobs: make(map[string]listedJob, len(listed))}
	for place, job := range listed {
		order.jobs[job.ID] = listedJob{place: place, held: job.State == wire.Held, prioritised: job.Priority != 0}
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
		job, known := o.jobs[id]
		if !known {
			job.place = len(o.jobs) + sequenceNumber(id)
		}
		if job.held || job.place < previous {
			return false
		}
		previous = job.place
	}
	return true
}

func sequenceNumber(id string) int {
	digits, _, _ := strings.Cut(strings.Replace(id, "[]", "", 1), ".")
	number, _ := strconv.Atoi(digits) // an odd id costs a listing at worst
	return number
}
