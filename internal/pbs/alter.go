package pbs

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Setting is a value for one of a job's resources.
type Setting struct {
	Resource string
	Value    int
}

// Alterer sets resources on a waiting job. The id must have passed CheckID.
type Alterer interface {
	Alter(ctx context.Context, id string, settings []Setting) error
}

// AlterArguments are those of the qalter command.
func AlterArguments(id string, settings []Setting) []string {
	pairs := make([]string, len(settings))
	for i, setting := range settings {
		pairs[i] = setting.Resource + "=" + strconv.Itoa(setting.Value)
	}
	return []string{"-l", strings.Join(pairs, ","), id}
}

// Alter runs qalter, which takes a connection.
func (c *Client) Alter(ctx context.Context, id string, settings []Setting) error {
	_, err := c.Run(ctx, "qalter", AlterArguments(id, settings)...)
	return err
}

// Result is what the outcome of an alter says, and about whom.
type Result string

// The results of an alter.
const (
	Altered Result = "altered"
	// Gone and Started mean that the job no longer waits.
	Gone    Result = "gone"
	Started Result = "started"
	// Refused concerns this job alone.
	Refused Result = "refused"
	// NotAllowed and NoResource would be the same for every job.
	NotAllowed Result = "not_allowed"
	NoResource Result = "no_resource"
	// Unreachable means that the server is down or slow.
	Unreachable Result = "unreachable"
)

// PBS's error numbers begin here. Its commands pass smaller ones on from the system.
const firstErrorNumber = 15000

// ResultOf sorts the error of an alter.
func ResultOf(err error) Result {
	if err == nil {
		return Altered
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok || strings.Contains(exit.Stderr, "cannot connect") {
		return Unreachable
	}
	for number, result := range resultOfNumber {
		if exit.Status == number || exit.Status == number&0xff {
			return result
		}
	}
	if exit.Status < firstErrorNumber && slices.Contains(networkFailures, syscall.Errno(exit.Status)) {
		return Unreachable
	}
	return Refused
}

var resultOfNumber = map[int]Result{
	15001: Gone,        // unknown job
	15139: Gone,        // finished
	15015: Started,     // running or suspended
	15016: Started,     // exiting
	15003: NotAllowed,  // read-only attribute
	15007: NotAllowed,  // no permission
	15035: NoResource,  // unknown resource
	15008: Unreachable, // this host is not let in
	15010: Unreachable, // system error
	15019: Unreachable, // invalid credential, as when pbs_iff fails
	15031: Unreachable, // protocol error
	15033: Unreachable, // no connections left
	15034: Unreachable, // no server
	-1:    Unreachable,
}

var networkFailures = []syscall.Errno{
	syscall.EPIPE, syscall.EADDRINUSE, syscall.EADDRNOTAVAIL, syscall.ENETDOWN, syscall.ENETUNREACH,
	syscall.ENETRESET, syscall.ECONNABORTED, syscall.ECONNRESET, syscall.ENOTCONN, syscall.ETIMEDOUT,
	syscall.ECONNREFUSED, syscall.EHOSTDOWN, syscall.EHOSTUNREACH,
}
