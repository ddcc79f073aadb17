package producers

import (
	"context"
	"errors"
	"io/fs"

	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
)

// ErrIncomplete means that some logs could not be read, and that the others were sent.
var ErrIncomplete = errors.New("not all logs were read")

// writeError is a write to Kafka that failed. Outages are waited out, so trying again would not help.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// isFatal reports whether an error comes from Kafka or from a stop. Any other concerns one file, and the rest go on.
func isFatal(err error) bool {
	_, isKafkas := errors.AsType[writeError](err)
	return isKafkas || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// isStale reports whether the folder has changed since it was listed.
func isStale(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, logfile.ErrReplaced)
}
