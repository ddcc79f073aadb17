package producers

import (
	"context"
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
)

// Again sends one of the folder's files whole, as a further edition of its log, and returns that edition's id.
// It is for a difference that the producer cannot see, such as an edit that kept the file's length.
func Again(ctx context.Context, options Options, name string) (job.FileID, error) {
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
