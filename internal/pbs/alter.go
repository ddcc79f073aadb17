package pbs

import (
	"context"
	"errors"
	"strconv"
	"strings"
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

// ResultOf sorts the error of an alter. The statuses are the low bytes of PBS's error numbers.
func ResultOf(err error) Result {
	exit, ok := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return Altered
	case !ok:
		return Unreachable
	}
	switch exit.Status {
	case 153, 35: // unknown, finished
		return Gone
	case 167, 168: // running or suspended, exiting
		return Started
	case 155, 159:
		return NotAllowed
	case 187:
		return NoResource
	case 162, 183, 185, 186, 255, 111: // system error, protocol error, no connections left, no server, cannot connect
		return Unreachable
	}
	return Refused
}

// CommandLine spells a command for a shell, for people to read or paste.
func CommandLine(command string, args ...string) string {
	for _, arg := range args {
		if arg == "" || strings.ContainsFunc(arg, needsQuotes) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		command += " " + arg
	}
	return command
}

func needsQuotes(c rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=,./:@", c)
}
