package page

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// A stage that is this far behind is worth a look.
const slowStage = 10 * time.Second

// check is one step of the pipeline, and how it fares.
type check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func (p *Page) checks(source job.Source, progress *wire.Progress, now time.Time) []check {
	log := check{"Log", false, "nothing heard yet; are produce and process running?"}
	switch {
	case progress == nil:
	case progress.IsCurrent(now):
		log.OK, log.Detail = true, "read to its end"
	case progress.Current.IsZero():
		log.Detail = "history is being read in"
	default:
		log.Detail = fmt.Sprintf("last current %s ago; check produce and process", now.Sub(progress.Current).Round(time.Second))
	}
	checks := []check{log}
	for _, group := range p.lag.Groups {
		name := map[kafka.Group]string{kafka.Processors: "Processor", kafka.Indexers: "Index"}[group]
		if backlog, known := p.lag.Of(group, source.Cluster); known && backlog.Age(now) < slowStage {
			checks = append(checks, check{name, true, "keeping up"})
		} else if known {
			checks = append(checks, check{name, false, fmt.Sprintf("%d messages behind, for %s", backlog.Records, backlog.Age(now).Round(time.Second))})
		}
	}
	// The stages in this process report for themselves.
	names := map[string]string{"kafka": "Kafka", "qalter": "Priorities", "gate": "Gate"}
	health := p.env.Health.All()
	for _, stage := range slices.Sorted(maps.Keys(health)) {
		name, alwaysShown := names[stage]
		if !alwaysShown {
			name = stage
		}
		if problem := health[stage]; problem != nil {
			checks = append(checks, check{name, false, clip(problem.Error())})
		} else if alwaysShown {
			checks = append(checks, check{name, true, "working"})
		}
	}
	return checks
}
