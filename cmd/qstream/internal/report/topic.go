package report

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
	"github.com/qstream-hpc/qstream/schemas"
)

// RawTopic says which runs to make from the raw topic's lines, and how to price them.
type RawTopic struct {
	Bus      *kafka.Bus
	Log      *slog.Logger
	Settings processors.Settings
	// Cluster and Scheduler choose the sources. An empty one stands for all.
	Cluster, Scheduler string
	// Reject, unless it is nil, gets each line that cannot be read.
	Reject func(schemas.Reject)
}

func (t RawTopic) wants(source job.Source) bool {
	return (t.Cluster == "" || source.Cluster == t.Cluster) && (t.Scheduler == "" || source.Scheduler == t.Scheduler)
}

func (t RawTopic) partitions() (all []int32) {
	if t.Cluster != "" {
		return []int32{t.Bus.Partition(t.Cluster)}
	}
	for partition := range t.Bus.Partitions {
		all = append(all, partition)
	}
	return all
}

func (t RawTopic) nothingRead(short *shortfall.Shortfall) error {
	cause := "qstream produce has sent none"
	if lacking := short.Err(); lacking != nil {
		cause = lacking.Error()
	} else if t.Cluster != "" || t.Scheduler != "" {
		cause += " under the name that --cluster or --scheduler gives"
	}
	return fmt.Errorf("no record could be read from the raw topic: %s", cause)
}

// AddTopic counts the runs that the raw topic holds now. It is an error if it has neither a record nor a run.
func (r *Report) AddTopic(ctx context.Context, topic RawTopic) error {
	r.Short.InTopic = true
	for _, partition := range topic.partitions() {
		if err := r.addPartition(ctx, topic, partition); err != nil {
			return err
		}
	}
	if len(r.Short.Logged.Sources()) == 0 && !r.hasReadRun {
		return topic.nothingRead(&r.Short)
	}
	return nil
}

func (r *Report) addPartition(ctx context.Context, topic RawTopic, partition int32) error {
	reader, err := processors.OpenHistory(topic.Bus, topic.Log, topic.Settings, partition, topic.wants)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.NoteIn(&r.Short, topic.Reject)

	runs := newCounter(r)
	label := fmt.Sprint("reading partition ", partition)
	err = reader.CatchUp(ctx, label, func(batch []wire.Document) error {
		for _, run := range batch {
			if err := runs.add(ctx, run); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return runs.finish()
}
