package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

const (
	summaryRows    = 10
	summaryRejects = 5
)

// SummaryOptions say whose messages a summary counts.
type SummaryOptions struct {
	Bus    *kafka.Bus
	Source job.Source
	// Attributes are the site's. The first, if there is one, gets a table beside that of the users.
	Attributes []string
}

// Summary tells what the public topics have gained since it began.
type Summary struct {
	options   SummaryOptions
	partition int32
	// from has where each topic ended at the beginning.
	from map[kafka.Topic]int64
}

// BeginSummary notes where the topics end now.
func BeginSummary(ctx context.Context, options SummaryOptions) (*Summary, error) {
	s := &Summary{
		options:   options,
		partition: options.Bus.Partition(options.Source.Cluster),
		from:      map[kafka.Topic]int64{},
	}
	for _, topic := range []kafka.Topic{kafka.Events, kafka.Jobs, kafka.Rejects} {
		_, end, err := options.Bus.Span(ctx, topic, s.partition)
		if err != nil {
			return nil, err
		}
		s.from[topic] = end
	}
	return s, nil
}

// Write reads what is new, and says what it was. Indexed is a sentence about the index, or empty.
func (s *Summary) Write(ctx context.Context, w io.Writer, indexed string) error {
	records, err := s.scan(ctx, kafka.Events, func(*kgo.Record) error { return nil })
	if err != nil {
		return err
	}
	reports := []*Report{New(Options{By: []string{"user"}})}
	if len(s.options.Attributes) > 0 {
		reports = append(reports, New(Options{By: s.options.Attributes[:1]}))
	}
	runs, err := s.scanRuns(ctx, reports)
	if err != nil {
		return err
	}
	rejects, firstRejects, err := s.scanRejects(ctx)
	if err != nil {
		return err
	}

	cluster := s.options.Source.Cluster
	fmt.Fprintf(w, "Cluster %s: %d new records, %d runs, %d rejects.\n", cluster, records, runs, rejects)
	for _, reject := range firstRejects {
		fmt.Fprintln(w, "  rejected:", wire.Describe(reject))
	}
	if indexed != "" {
		fmt.Fprintln(w, indexed)
	}
	if runs == 0 {
		return nil
	}
	for _, r := range reports {
		fmt.Fprintln(w)
		if err := r.WriteTable(w, summaryRows); err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, reports[0].unpricedReasons())
	return err
}

func (s *Summary) scanRuns(ctx context.Context, reports []*Report) (count int, err error) {
	runs := newCounter(reports...)
	_, err = s.scan(ctx, kafka.Jobs, func(record *kgo.Record) error { return runs.add(ctx, kafka.ReadJob(record)) })
	if err != nil {
		return 0, err
	}
	err = runs.finish()
	return runs.runs, err
}

func (s *Summary) scanRejects(ctx context.Context) (count int, first []schemas.Reject, err error) {
	count, err = s.scan(ctx, kafka.Rejects, func(record *kgo.Record) error {
		if len(first) == summaryRejects {
			return nil
		}
		var reject schemas.Reject
		if err := json.Unmarshal(record.Value, &reject); err != nil {
			return err
		}
		first = append(first, reject)
		return nil
	})
	return count, first, err
}

// scan hands the source's new messages in a topic to visit, and counts them.
func (s *Summary) scan(ctx context.Context, topic kafka.Topic, visit func(*kgo.Record) error) (count int, err error) {
	bus := s.options.Bus
	_, end, err := bus.Span(ctx, topic, s.partition)
	if err != nil {
		return 0, err
	}
	err = bus.Scan(ctx, topic, s.partition, s.from[topic], end, func(record *kgo.Record) error {
		if kafka.SourceOf(record) != s.options.Source {
			return nil
		}
		count++
		return visit(record)
	})
	return count, err
}
