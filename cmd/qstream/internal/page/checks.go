package page

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
)

// A stage that is this far behind is worth a look.
const slowStage = 10 * time.Second

// check is one step of the pipeline, and how it fares.
type check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

var logUnheard = check{Name: "Log", Detail: "nothing heard yet; are produce and process running?"}

func checkLog(view *queueview.View, now time.Time) check {
	switch {
	case view.IsCurrent(now):
		return check{Name: "Log", OK: true, Detail: "read to its end"}
	case view.Current.IsZero():
		return check{Name: "Log", Detail: "history is being read in"}
	}
	age := now.Sub(view.Current).Round(time.Second)
	return check{Name: "Log", Detail: fmt.Sprintf("last current %s ago; check produce and process", age)}
}

var groupNames = map[kafka.Group]string{kafka.Processors: "Processor", kafka.Indexers: "Index"}

// checkGroups judges the stages that may run on other hosts, by the lag of their consumer groups.
func (p *Page) checkGroups(source job.Source, now time.Time) (checks []check) {
	for _, group := range p.lag.Groups {
		if backlog, known := p.lag.Of(group, source.Cluster); known {
			checks = append(checks, checkBacklog(groupNames[group], backlog.Records, backlog.Age(now)))
		}
	}
	return checks
}

func checkBacklog(name string, messages int64, age time.Duration) check {
	if age < slowStage {
		return check{Name: name, OK: true, Detail: "keeping up"}
	}
	return check{Name: name, Detail: fmt.Sprintf("%d messages behind, for %s", messages, age.Round(time.Second))}
}

// stageNames has the stages that are always shown. Any other is shown only while it has a problem.
var stageNames = map[string]string{"kafka": "Kafka", "history": "History", "qalter": "Priorities", "gate": "Gate"}

// checkStages passes on what the stages in this process say of themselves.
func checkStages(problems map[string]error) (checks []check) {
	for _, stage := range slices.Sorted(maps.Keys(problems)) {
		name, alwaysShown := stageNames[stage]
		if !alwaysShown {
			name = stage
		}
		if problem := problems[stage]; problem != nil {
			checks = append(checks, check{Name: name, Detail: clipTo(longestProblem, problem.Error())})
		} else if alwaysShown {
			checks = append(checks, check{Name: name, OK: true, Detail: "working"})
		}
	}
	return checks
}
