package api

import (
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/live"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/internal/job"
)

type statusAnswer struct {
	Now         time.Time `json:"now"`
	Timezone    string    `json:"timezone"`
	Currency    string    `json:"currency"`
	IsSimulated bool      `json:"simulated"`
	HasBudgets  bool      `json:"has_budgets"`
	// Fields are those by which the site most likely divides its spend.
	Fields   []string        `json:"fields"`
	Checks   []live.Check    `json:"checks"`
	Clusters []clusterStatus `json:"clusters"`
}

type clusterStatus struct {
	job.Source
	Priorities    live.Priorities `json:"priorities"`
	Checks        []live.Check    `json:"checks"`
	Rejects       int64           `json:"rejects"`
	LatestRejects []reject        `json:"latest_rejects"`
	// KeptSince is absent while all runs are in memory.
	KeptSince time.Time `json:"kept_since,omitzero"`
}

type reject struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
	Line   string `json:"line"`
}

func (s *server) status(r *request) (any, error) {
	answer := statusAnswer{
		Now: r.now.Truncate(time.Second), Timezone: s.Zone.String(), Currency: s.Tariff().Currency,
		IsSimulated: s.clusters.Simulated, HasBudgets: s.HasBudgets,
		Checks: append(s.clusters.OwnChecks(), s.checkSpend(r)), Clusters: []clusterStatus{},
	}
	likely := slices.Concat([]string{"user", "project"}, s.labels(), s.Attributes, []string{"group", "queue"})
	for _, field := range likely {
		if !slices.Contains(answer.Fields, field) {
			answer.Fields = append(answer.Fields, field)
		}
	}
	if len(r.sources) == 0 {
		answer.Checks = append(answer.Checks, live.Unheard)
	}
	for _, source := range r.sources {
		rejects := s.archive.Rejects(source)
		status := clusterStatus{
			Source: source, Priorities: s.clusters.PrioritiesOf(source), Checks: s.clusters.ChecksOf(source, r.now),
			Rejects: rejects.Count, LatestRejects: []reject{},
		}
		status.KeptSince = lookup.TimeIn(s.Zone, s.archive.KeptSince(archive.Clusters(source)))
		for _, line := range rejects.Latest {
			status.LatestRejects = append(status.LatestRejects, reject{line.File, line.Offset, line.Reason, line.Line})
		}
		answer.Clusters = append(answer.Clusters, status)
	}
	return answer, nil
}

func (s *server) labels() (names []string) {
	for _, label := range s.Tariff().Labels {
		names = append(names, label.Name)
	}
	return names
}

// checkSpend finds what makes all amounts doubtful.
func (s *server) checkSpend(r *request) live.Check {
	const name = "Spend"
	if err := s.checkTariff(r); err != nil {
		return live.Failed(name, err.Error())
	}
	if prices := s.Tariff(); prices.Book == nil && len(prices.Rates) == 0 {
		return live.Failed(name, "there is no price book and no rate, so runs are unpriced; "+
			"give --prices FILE, or set costs.rates")
	}
	if err := s.archive.Check(); err != nil {
		return live.Failed(name, err.Error())
	}
	return live.Check{Name: name, OK: true, Detail: "priced by the tariff in force"}
}
