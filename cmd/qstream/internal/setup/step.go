package setup

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs"
)

// Step is one command.
type Step struct {
	Command string
	Args    []string
	Input   string
	// If a step with an Excuse fails, the others go on.
	Excuse string
	// comment says in words what the command is about to change.
	comment string
	// onHost marks a command of the system, and not of PBS.
	onHost bool
	// settings is set for an alter, so that many can share a connection.
	settings []pbs.Setting
}

// String spells the step for a shell, without its input.
func (s Step) String() string { return pbs.CommandLine(s.Command, s.Args...) }

func (s Step) print(w io.Writer, withInput bool) {
	if s.comment != "" {
		printComments(w, []string{s.comment})
	}
	if withInput && s.Input != "" {
		fmt.Fprintf(w, "%s <<'END_OF_FILE'\n%sEND_OF_FILE\n", s, s.Input)
	} else {
		fmt.Fprintln(w, s)
	}
}

func (s Step) run(ctx context.Context, client *pbs.Client, alterer pbs.Alterer) error {
	switch {
	case s.settings != nil:
		jobID := s.Args[len(s.Args)-1]
		err := alterer.Alter(ctx, jobID, s.settings)
		if result := pbs.ResultOf(err); result == pbs.Gone || result == pbs.Started {
			return nil // it no longer waits, and so needs no default
		}
		return err
	case s.onHost:
		cmd := exec.CommandContext(ctx, s.Command, s.Args...)
		cmd.Stdin = strings.NewReader(s.Input)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s (%w)", strings.TrimSpace(string(output)), err)
		}
		return nil
	}
	_, err := client.RunWith(ctx, s.Input, s.Command, s.Args...)
	return err
}
