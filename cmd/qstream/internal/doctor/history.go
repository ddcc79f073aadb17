package doctor

import (
	"context"
	"slices"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// checkHistory passes on what the stages find, wherever they run. It is ok only if each of them has looked.
func (c *checker) checkHistory(ctx context.Context, bus *kafka.Bus) {
	const topic = "history"
	source := c.cfg.Source()
	var results []selfcheck.Result
	err := bus.Describe(ctx)
	if err == nil {
		results, err = selfcheck.Latest(ctx, bus, source)
	}
	if err != nil {
		c.warn(topic, "the stages' checks cannot be read: "+err.Error(),
			"let this user read "+bus.Name(kafka.Snapshots))
		return
	}

	silent := []string{wire.StageProduce, wire.StageProcess}
	if c.cfg.OpenSearch.URL != "" {
		silent = append(silent, wire.StageOpenSearch)
	}
	failures := c.failures
	for _, result := range results {
		silent = slices.DeleteFunc(silent, func(stage string) bool { return stage == result.Stage })
		for _, finding := range result.Findings {
			c.fail(topic, finding.Problem, finding.Remedy)
		}
	}
	for _, stage := range silent {
		c.warn(topic, "the stage "+stage+" has not lately checked "+source.String(),
			"see that it runs, and may write to "+bus.Name(kafka.Snapshots)+"; qstream verify needs no stage")
	}
	if len(silent) == 0 && c.failures == failures {
		c.ok(topic, "the stages find no gap in %s; qstream verify compares it all", source)
	}
}
