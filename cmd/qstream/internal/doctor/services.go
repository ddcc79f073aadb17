package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/topology"
)

const serviceLimit = 30 * time.Second

func (e *exam) checkKafka(ctx context.Context) {
	cfg := e.env.Config
	if len(cfg.Brokers) == 0 {
		e.skip("kafka", "no brokers are configured; run embeds one, which keeps nothing")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, serviceLimit)
	defer cancel()
	b, err := kafka.Open(ctx, cfg, e.env.Log)
	if err == nil {
		defer b.Close()
		err = b.Reach(ctx, cfg.Brokers, false)
	}
	var states []topology.TopicState
	if err == nil {
		states, err = topology.CheckTopics(ctx, b, cfg.Kafka)
	}
	if err != nil {
		e.fail("kafka", err.Error(), "")
		return
	}
	e.ok("kafka", "%s answers", strings.Join(cfg.Brokers, ","))
	if i := slices.IndexFunc(states, func(s topology.TopicState) bool { return !s.Exists }); i >= 0 {
		e.warn("kafka", "topic "+states[i].Name+" does not exist yet", "the first stage creates the topics if it may; otherwise run qstream topology")
	}
	for _, state := range states {
		for _, warning := range state.Warnings {
			e.warn("kafka", warning.Problem, warning.Remedy)
		}
	}
}

func (e *exam) checkOpenSearch(ctx context.Context) {
	if e.env.Config.OpenSearch.URL == "" {
		e.skip("opensearch", "no URL is configured, so nothing is indexed")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, serviceLimit)
	defer cancel()
	source := e.env.Source()
	var catalog opensearch.Catalog
	client, err := opensearch.Connect(ctx, e.env.Config.OpenSearch, e.env.Log, e.env.Health, false)
	if err == nil {
		defer client.Close()
		catalog, err = client.Survey(ctx, source)
	}
	if err == nil {
		err = catalog.CheckForeign(source)
	}
	switch {
	case err != nil:
		e.fail("opensearch", err.Error(), "")
	case catalog.Outdated:
		e.warn("opensearch", opensearch.Alias(source)+" has the mapping of an earlier release", "run qstream replay")
	case catalog.Serving == "":
		e.ok("opensearch", "it answers; %s comes with the first run", opensearch.Alias(source))
	default:
		e.ok("opensearch", "%s serves %s", opensearch.Alias(source), catalog.Serving)
	}
}
