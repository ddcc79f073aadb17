package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/topology"
)

const serviceTimeout = 30 * time.Second

func (c *checker) checkKafka(ctx context.Context) {
	if len(c.cfg.Brokers) == 0 {
		c.skip("kafka", "no brokers are configured; run embeds one, which keeps nothing")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	bus, err := kafka.Open(ctx, c.cfg, quiet)
	if err != nil {
		c.fail("kafka", err.Error(), "")
		return
	}
	defer bus.Close()
	topics, err := surveyKafka(ctx, bus, c.cfg)
	if err != nil {
		c.fail("kafka", err.Error(), "")
		return
	}
	c.ok("kafka", "%s answers", strings.Join(c.cfg.Brokers, ","))
	missing := slices.IndexFunc(topics, func(topic topology.TopicState) bool { return !topic.Exists })
	hasSome := slices.ContainsFunc(topics, func(topic topology.TopicState) bool { return topic.Exists })
	if missing >= 0 && hasSome {
		c.fail("kafka", "topic "+topics[missing].Name+" is missing beside the others, so it may have been deleted",
			"run qstream topology, restart the stages, and then run qstream verify")
	} else if missing >= 0 {
		c.warn("kafka", "topic "+topics[missing].Name+" does not exist yet",
			"the first stage creates the topics if it may; otherwise run qstream topology")
	}
	for _, topic := range topics {
		for _, warning := range topic.Warnings {
			c.warn("kafka", warning.Problem, warning.Remedy)
		}
	}
	c.checkGroups(ctx, bus)
	if missing < 0 {
		c.checkHistory(ctx, bus)
	}
}

func (c *checker) checkGroups(ctx context.Context, bus *kafka.Bus) {
	groups := []kafka.Group{kafka.Processors}
	if c.cfg.OpenSearch.URL != "" {
		groups = append(groups, kafka.Indexers)
	}
	if c.cfg.Priority.Enabled && !c.cfg.Priority.DryRun {
		groups = append(groups, kafka.Writers(c.cfg.Source()))
	}
	for _, group := range groups {
		err := bus.CheckJoin(ctx, group)
		if kafka.Refused(err) { // a stage that needs the right stops, and says so
			c.skip("kafka", "this Kafka user may not join group "+bus.GroupName(group)+", so cannot run its stage")
		} else if err != nil {
			c.fail("kafka", err.Error(), "")
		}
	}
}

func surveyKafka(ctx context.Context, bus *kafka.Bus, cfg *config.Config) ([]topology.TopicState, error) {
	if err := bus.Reach(ctx, cfg.Brokers, false); err != nil {
		return nil, err
	}
	return topology.CheckTopics(ctx, bus, cfg.Kafka)
}

func (c *checker) checkOpenSearch(ctx context.Context) {
	if c.cfg.OpenSearch.URL == "" {
		c.skip("opensearch", "no URL is configured, so nothing is indexed")
		return
	}
	source := c.cfg.Source()
	alias := opensearch.Alias(source)
	catalog, spend, err := surveyOpenSearch(ctx, c.cfg.OpenSearch, source)
	switch {
	case err != nil:
		c.fail("opensearch", err.Error(), "")
	case catalog.Outdated:
		c.warn("opensearch", alias+" has the mapping of an earlier release", "run qstream replay")
	case catalog.Serving == "":
		c.ok("opensearch", "it answers; %s comes with the first run", alias)
	default:
		c.ok("opensearch", "%s serves %s", alias, catalog.Serving)
	}
	currency := c.cfg.Costs.Currency
	if slices.ContainsFunc(spend.Costs, func(cost job.Amount) bool { return cost.Name != currency }) {
		const format = "costs.currency is %s, but the runs in %s cost %s, so dashboards add up different currencies"
		c.fail("opensearch", fmt.Sprintf(format, currency, alias, spend), "run qstream replay")
	}
}

func surveyOpenSearch(
	ctx context.Context, settings config.OpenSearch, source job.Source,
) (catalog opensearch.Catalog, spend opensearch.Spend, err error) {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	client, err := opensearch.Connect(ctx, settings, quiet, &health.Registry{}, false)
	if err != nil {
		return catalog, spend, err
	}
	defer client.Close()
	catalog, err = client.Survey(ctx, source)
	if err != nil {
		return catalog, spend, err
	}
	if catalog.Serving != "" {
		spend, _ = client.Spend(ctx, catalog.Serving) // this user need not have the right to search
	}
	return catalog, spend, catalog.CheckForeign(source)
}
