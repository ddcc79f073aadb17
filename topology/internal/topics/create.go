package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka"
)

// create makes the missing topics, or the raw one alone if there is none yet.
//
// Processes with different settings may race to create them. Whoever wins the raw topic decides the number
// of partitions for all. If each made all topics at once, each could win some, with a number of its own.
func (s *survey) create(ctx context.Context, cfg config.Kafka, missing []spec) error {
	partitions, _ := s.partitions()
	if partitions == 0 {
		partitions = cmp.Or(cfg.Partitions, defaultPartitions)
		missing = missing[:1]
	}
	for _, wanted := range missing {
		o := order{bus: s.bus, spec: wanted, partitions: partitions, replicas: cfg.Replication}
		if o.replicas == 0 {
			o.replicas = o.chooseReplicas(ctx, s.brokers)
		}
		if err := o.place(ctx); err != nil {
			return err
		}
	}
	return nil
}

// order is a topic that is to be created.
type order struct {
	bus *kafka.Bus
	spec
	partitions, replicas int
}

// chooseReplicas allows for a broker that is down. The brokers do not list it, but with KRaft they give it
// replicas, which it fills when it is back. Two that are down are not counted on: nothing could be written.
func (o order) chooseReplicas(ctx context.Context, brokersUp int) int {
	if brokersUp != mostReplicas-1 {
		return min(brokersUp, mostReplicas)
	}
	o.replicas = mostReplicas
	if err := o.validate(ctx, o.needs()); err != nil {
		return brokersUp
	}
	return mostReplicas
}

// place creates the topic with all of its settings, or else with those that the brokers allow.
func (o order) place(ctx context.Context) error {
	response, err := o.submit(ctx, o.settings(o.replicas))
	if isSettingRefused(err) {
		var allowed map[string]*string
		if allowed, err = o.negotiate(ctx); err != nil {
			return fmt.Errorf("asking which settings topic %s may have: %w", o.name(), err)
		}
		response, err = o.submit(ctx, allowed)
	}
	if isSettingRefused(err) { // a service need not apply its policy to a request that only validates
		response, err = o.submit(ctx, o.needs())
	}
	switch {
	case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case kafka.Refused(err):
		const problem = "topic %s does not exist, and this Kafka user may not create it"
		return fmt.Errorf(problem+"; run qstream topology as one who may (%w)", o.name(), err)
	case response.Err != nil && !kerr.IsRetriable(response.Err):
		const remedy = "change those settings, or create the topics by hand as in docs/topics.md"
		return config.Invalid("creating topic %s with kafka.partitions %d and kafka.replication %d: %s; %s (%w)",
			o.name(), o.partitions, o.replicas, response.ErrMessage, remedy, err)
	}
	return fmt.Errorf("creating topic %s: %w", o.name(), err)
}

// negotiate returns what the topic needs, and the best value of each wish that the brokers allow.
// It asks about one value at a time, because each service words its refusals differently.
func (o order) negotiate(ctx context.Context) (map[string]*string, error) {
	allowed := o.needs()
	for _, wish := range o.wishes(o.replicas) {
		for _, value := range wish.values {
			trial := maps.Clone(allowed)
			trial[wish.key] = decimal(value)
			err := o.validate(ctx, trial)
			if err == nil {
				allowed = trial
				break
			}
			if !isSettingRefused(err) {
				return nil, err
			}
		}
	}
	return allowed, nil
}

func isSettingRefused(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) ||
		errors.Is(err, kerr.InvalidConfig) ||
		errors.Is(err, kerr.InvalidRequest)
}

func (o order) name() string { return o.bus.Name(o.topic) }

func (o order) submit(ctx context.Context, settings map[string]*string) (kadm.CreateTopicResponse, error) {
	return o.bus.Admin.CreateTopic(ctx, int32(o.partitions), int16(o.replicas), settings, o.name())
}

// validate asks whether the topic could be created.
func (o order) validate(ctx context.Context, settings map[string]*string) error {
	responses, err := o.bus.Admin.ValidateCreateTopics(ctx, int32(o.partitions), int16(o.replicas), settings, o.name())
	if err != nil {
		return err
	}
	return responses.Error()
}
