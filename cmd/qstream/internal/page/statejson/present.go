package statejson

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const (
	usersShown    = 12
	licencesShown = 12
	holdersShown  = 3
)

// present is who holds what now, and who waits.
type present struct {
	Total holding   `json:"total"`
	Users []holding `json:"users"`
	// Others sums the users that are not listed.
	Others     holding   `json:"others"`
	OtherUsers int       `json:"otherUsers"`
	Licences   []licence `json:"licences"`
	Next       []turn    `json:"next"`
	Fairness   starts    `json:"fairness"`
}

// holding is the jobs and cores of one user, or of several.
type holding struct {
	User      string  `json:"user"`
	Running   int     `json:"running"`
	Suspended int     `json:"suspended"`
	Queued    int     `json:"queued"`
	Cores     float64 `json:"cores"`
}

func (h *holding) add(other holding) {
	h.Running += other.Running
	h.Suspended += other.Suspended
	h.Queued += other.Queued
	h.Cores += other.Cores
}

// turn is a holder's first queued job.
type turn struct {
	User    string `json:"user"`
	Running int    `json:"running"`
	JobID   string `json:"jobID"`
}

// starts counts the runs that began since some time.
type starts struct {
	Since  int64 `json:"since"`
	All    int64 `json:"all"`
	Unfair int64 `json:"unfair"`
}

type licence struct {
	Name    string   `json:"name"`
	InUse   float64  `json:"inUse"`
	Wanted  float64  `json:"wanted"`
	Holders []string `json:"holders"`
	// Others counts the holders that are not listed.
	Others int `json:"others"`
}

func describeLicences(queue *policy.Queue, configured []string) (licences []licence) {
	for _, l := range first(live.Licences(queue, configured), licencesShown) {
		holders := first(l.Holders, holdersShown)
		licences = append(licences, licence{clip(l.Name), l.InUse, l.Wanted, holders, len(l.Holders) - len(holders)})
	}
	return licences
}

func describePresent(queue *policy.Queue, sharing *policy.Sharing, resources []string) *present {
	p := &present{Licences: describeLicences(queue, resources), Next: nextTurns(queue, sharing)}
	for _, h := range busiestFirst(queue) {
		p.Total.add(h)
		if len(p.Users) < usersShown {
			p.Users = append(p.Users, h)
		} else {
			p.Others.add(h)
			p.OtherUsers++
		}
	}
	return p
}

// busiestFirst leaves out a user who has no job, or only held ones, whether or not the queue still lists them.
func busiestFirst(queue *policy.Queue) []holding {
	holdings := make([]holding, 0, len(queue.Users))
	for _, usage := range queue.Users {
		if usage.Running+usage.Suspended+usage.Queued == 0 {
			continue
		}
		holdings = append(holdings, holding{
			User:      clip(usage.User),
			Running:   usage.Running,
			Suspended: usage.Suspended,
			Queued:    usage.Queued,
			Cores:     usage.Resources["ncpus"],
		})
	}
	slices.SortFunc(holdings, func(a, b holding) int {
		return cmp.Or(cmp.Compare(b.Running, a.Running), cmp.Compare(b.Queued, a.Queued), cmp.Compare(a.User, b.User))
	})
	return holdings
}

func nextTurns(queue *policy.Queue, sharing *policy.Sharing) (turns []turn) {
	for _, next := range first(sharing.Next(queue), usersShown) {
		turns = append(turns, turn{
			User:    clip(next.Job.User),
			Running: queue.Users[next.Job.User].Running,
			JobID:   clip(job.ShortID(next.Job.ID)),
		})
	}
	return turns
}
