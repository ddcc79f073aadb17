package producers

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Again sends one of the folder's files whole, as a further edition of its log, and returns that edition's id.
// It is for a difference that the producer cannot see, such as an edit that kept the file's length.
func Again(ctx context.Context, options Options, name string) (job.FileID, error) {
	if err := checkNoProducerRuns(ctx, options.Bus, options.Source); err != nil {
		return "", err
	}
	p, err := open(ctx, options)
	if err != nil {
		return "", err
	}
	defer p.close()
	listing, err := p.backfill.folder.List(ctx)
	if err != nil {
		return "", err
	}
	for i, log := range listing.Logs {
		found := slices.IndexFunc(log.Copies, func(file *logfile.File) bool { return file.Name() == name })
		if found < 0 {
			continue
		}
		file := *log.Copies[found]
		file.ID = file.ID.Edition(len(p.positions.editions(file.ID)))
		s := p.backfill.sender
		tail, err := s.sendCopy(ctx, &file)
		if hasSuccessor := i < len(listing.Logs)-1; err == nil && tail != nil && hasSuccessor {
			err = s.sendTail(ctx, tail)
		}
		if err != nil {
			return "", err
		}
		return file.ID, p.positions.save(ctx, p.writer.client)
	}
	return "", fmt.Errorf("%s has no log named %q", options.Logs, name)
}

// checkNoProducerRuns listens for a source's marks. A running producer would not learn of the new edition.
// It would go on with the old one, and its lines would be lost once that is forgotten.
func checkNoProducerRuns(ctx context.Context, bus *kafka.Bus, source job.Source) error {
	partition := bus.Partition(source.Cluster)
	_, from, err := bus.Span(ctx, kafka.Snapshots, partition)
	if err != nil {
		return err
	}
	if err := retry.Sleep(ctx, 3*wire.MarkInterval); err != nil {
		return err
	}
	_, to, err := bus.Span(ctx, kafka.Snapshots, partition)
	if err != nil {
		return err
	}
	return bus.Scan(ctx, kafka.Snapshots, partition, from, to, func(record *kgo.Record) error {
		notice, err := wire.Decode[wire.Notice](record.Value)
		if err == nil && notice.Source == source && notice.Mark != nil {
			return fmt.Errorf("a producer of %s is running; stop it for this command, and start it after that", source)
		}
		return nil
	})
}
