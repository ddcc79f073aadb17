package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

// turnsShown is how many of a cluster's next turns are listed. The list of queued jobs has all.
const turnsShown = 10

type usageAnswer struct {
	Clusters []clusterUsage `json:"clusters"`
	Users    []userUsage    `json:"users"`
	paging
}

type counts struct {
	Running   int     `json:"running"`
	Suspended int     `json:"suspended"`
	Queued    int     `json:"queued"`
	Held      int     `json:"held"`
	Cores     float64 `json:"cores"`
}

type userUsage struct {
	job.Source
	User string `json:"user"`
	counts
	Resources map[string]float64 `json:"resources"`
}

type clusterUsage struct {
	job.Source
	Current time.Time `json:"current,omitzero"`
	counts
	Starts       int64     `json:"starts_last_hour"`
	UnfairStarts int64     `json:"unfair_starts_last_hour"`
	Among        string    `json:"among"`
	Measure      string    `json:"measure"`
	Next         []turn    `json:"next"`
	Licences     []licence `json:"licences"`
}

type turn struct {
	JobID        string  `json:"job_id"`
	User         string  `json:"user"`
	Holder       string  `json:"holder"`
	Held         float64 `json:"held"`
	Share        float64 `json:"share"`
	IsOverBudget bool    `json:"over_budget"`
}

type licence struct {
	Name    string   `json:"name"`
	InUse   float64  `json:"in_use"`
	Wanted  float64  `json:"wanted"`
	Holders []string `json:"holders"`
}

func (s *server) usage(r *request) (any, error) {
	answer := usageAnswer{Clusters: []clusterUsage{}}
	var users []userUsage
	s.clusters.Read(func(view *queueview.View) {
		if !r.clusters.Has(view.Source) {
			return
		}
		cluster := s.describeCluster(view)
		for _, user := range usersOf(view) {
			cluster.add(user.counts)
			if r.whose().HasJob(user.User, "") {
				users = append(users, user)
			}
		}
		answer.Clusters = append(answer.Clusters, cluster)
	})
	slices.SortFunc(answer.Clusters, func(a, b clusterUsage) int { return cmp.Compare(a.String(), b.String()) })
	slices.SortFunc(users, func(a, b userUsage) int {
		return cmp.Or(b.Running-a.Running, b.Queued-a.Queued,
			cmp.Compare(a.User, b.User), cmp.Compare(a.Cluster, b.Cluster))
	})
	answer.Users, answer.paging = pageOf(users, r.paging)
	return answer, nil
}

func (c *counts) add(other counts) {
	c.Running += other.Running
	c.Suspended += other.Suspended
	c.Queued += other.Queued
	c.Held += other.Held
	c.Cores += other.Cores
}

// usersOf includes those whose jobs are all held, of whom the queue has no usage.
func usersOf(view *queueview.View) (users []userUsage) {
	held := map[string]int{}
	for _, waiting := range view.Waiting {
		if waiting.State == job.Held {
			held[waiting.User] += max(waiting.Subjobs, 1)
		}
	}
	for name, usage := range view.Users {
		user := userUsage{Source: view.Source, User: name, Resources: usage.Resources}
		user.counts = counts{usage.Running, usage.Suspended, usage.Queued, held[name], usage.Resources["ncpus"]}
		users = append(users, user)
		delete(held, name)
	}
	for name, count := range held {
		users = append(users, userUsage{view.Source, name, counts{Held: count}, map[string]float64{}})
	}
	return users
}

// describeCluster lacks the counts.
func (s *server) describeCluster(view *queueview.View) clusterUsage {
	sharing := s.clusters.Sharing(view)
	cluster := clusterUsage{
		Source: view.Source, Starts: view.HoursStarts, UnfairStarts: view.HoursUnfairStarts,
		Among: sharing.Among(), Measure: sharing.Measure(), Next: []turn{}, Licences: []licence{},
	}
	if !view.Current.IsZero() {
		cluster.Current = view.Current.In(s.Zone).Truncate(time.Second)
	}
	if s.clusters.PrioritiesOf(view.Source) != live.Off { // or the order is PBS's own
		turns := sharing.Next(&view.Queue)
		for _, next := range turns[:min(len(turns), turnsShown)] {
			cluster.Next = append(cluster.Next, turn{
				JobID: job.ShortID(next.Job.ID), User: next.Job.User, Holder: next.Holder, Held: next.Held,
				Share: sharing.Share(next.Holder), IsOverBudget: next.IsOverBudget,
			})
		}
	}
	for _, l := range live.Licences(&view.Queue, s.clusters.Resources) {
		holders := append([]string{}, l.Holders...)
		cluster.Licences = append(cluster.Licences, licence{l.Name, l.InUse, l.Wanted, holders})
	}
	return cluster
}
