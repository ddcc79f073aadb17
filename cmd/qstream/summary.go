package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/stage"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
	"github.com/qstream-hpc/qstream/topology"
)

const (
	summaryRows    = 10
	summaryRejects = 5
)

// summary tells what the public topics have gained since it began.
type summary struct {
	env  stage.Env
	from map[kafka.Topic]int64
}

func beginSummary(ctx context.Context, env stage.Env) (s *summary, err error) {
	s = &summary{env: env, from: map[kafka.Topic]int64{}}
	for _, topic := range []kafka.Topic{kafka.Events, kafka.Jobs, kafka.Rejects} {
		if _, s.from[topic], err = env.Bus.Span(ctx, topic, env.Bus.Partition(env.Config.Cluster)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *summary) scan(ctx context.Context, topic kafka.Topic, visit func(value []byte) error) (count int, err error) {
	b := s.env.Bus
	partition := b.Partition(s.env.Config.Cluster)
	_, end, err := b.Span(ctx, topic, partition)
	if err != nil {
		return 0, err
	}
	err = b.Scan(ctx, topic, partition, s.from[topic], end, func(record *kgo.Record) error {
		if kafka.SourceOf(record) != s.env.Source() {
			return nil
		}
		count++
		return visit(record.Value)
	})
	return count, err
}

func (s *summary) print(ctx context.Context, indexed string) error {
	records, err := s.scan(ctx, kafka.Events, func([]byte) error { return nil })
	if err != nil {
		return err
	}
	reports := []*report.Report{report.New(report.Options{By: []string{"user"}})}
	if attributes := s.env.Config.Attributes; len(attributes) > 0 {
		reports = append(reports, report.New(report.Options{By: attributes[:1]}))
	}
	runs, err := s.scan(ctx, kafka.Jobs, func(document []byte) error { return report.Add(document, reports...) })
	if err != nil {
		return err
	}
	var first []schemas.Reject
	rejects, err := s.scan(ctx, kafka.Rejects, func(message []byte) error {
		if len(first) == summaryRejects {
			return nil
		}
		first = append(first, schemas.Reject{})
		return json.Unmarshal(message, &first[len(first)-1])
	})
	if err != nil {
		return err
	}

	out := s.env.Stdout
	fmt.Fprintf(out, "Cluster %s: %d new records, %d runs, %d rejects.\n", s.env.Config.Cluster, records, runs, rejects)
	for _, reject := range first {
		fmt.Fprintln(out, "  rejected:", wire.Describe(reject))
	}
	if indexed != "" {
		fmt.Fprintln(out, indexed)
	}
	if runs == 0 {
		return nil
	}
	for _, r := range reports {
		fmt.Fprintln(out)
		if err := r.WriteTable(out, summaryRows); err != nil {
			return err
		}
	}
	reports[0].WriteUnpriced(out)
	return nil
}

func runOnce(ctx context.Context, env stage.Env) error {
	s, err := beginSummary(ctx, env)
	if err != nil {
		return err
	}
	return topology.Once(ctx, env, s.print)
}
