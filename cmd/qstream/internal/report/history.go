package report

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/shortfall"
	"github.com/qstream-hpc/qstream/processors"
)

// History is where runs come from: [Files] or a [RawTopic].
type History interface {
	read(ctx context.Context, log *slog.Logger, query *processors.Query) error
	// isRepeatable reports whether it can be read a second time.
	isRepeatable() bool
	// whyEmpty is asked if it has neither a record nor a run.
	whyEmpty(short *shortfall.Shortfall) error
}

// Files has the logs of each cluster.
type Files []processors.Files

func (f Files) read(ctx context.Context, log *slog.Logger, query *processors.Query) error {
	for _, cluster := range f {
		if err := query.ReadFiles(ctx, log, cluster); err != nil {
			return err
		}
	}
	return nil
}

func (f Files) isRepeatable() bool {
	for _, cluster := range f {
		if cluster.HasStream() {
			return false
		}
	}
	return true
}

// whyEmpty has nothing to add, since reading files without a record is an error already.
func (f Files) whyEmpty(*shortfall.Shortfall) error { return nil }

// RawTopic is the lines that producers have sent.
type RawTopic struct {
	Bus *kafka.Bus
	// Cluster and Scheduler choose the sources. An empty one stands for all.
	Cluster, Scheduler string
}

func (t RawTopic) read(ctx context.Context, log *slog.Logger, query *processors.Query) error {
	query.Short.InTopic = true
	for partition := range t.Bus.Partitions {
		if t.Cluster != "" && partition != t.Bus.Partition(t.Cluster) {
			continue
		}
		if err := query.ReadPartition(ctx, log, t.Bus, partition, t.wants); err != nil {
			return err
		}
	}
	return nil
}

func (t RawTopic) wants(source job.Source) bool {
	return (t.Cluster == "" || source.Cluster == t.Cluster) && (t.Scheduler == "" || source.Scheduler == t.Scheduler)
}

func (t RawTopic) isRepeatable() bool { return true }

func (t RawTopic) whyEmpty(short *shortfall.Shortfall) error {
	cause := "qstream produce has sent none"
	if lacking := short.Err(); lacking != nil {
		cause = lacking.Error()
	} else if t.Cluster != "" || t.Scheduler != "" {
		cause += " under the name that --cluster or --scheduler gives"
	}
	return fmt.Errorf("no record could be read from the raw topic: %s", cause)
}
