package setup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// Step is one command.
type Step struct {
	Command string
	Args    []string
	Input   string
	// User runs the command, if not the caller.
	User string
	// If a step with an Excuse fails, the others go on.
	Excuse string
	// always runs the step even after another has failed.
	always bool
	// settings is set for an alter, so that many can share a connection.
	settings []pbs.Setting
}

// Plan is what is to be done, and what is left to the administrator.
type Plan struct {
	Steps []Step
	Notes []string

	cfg  *config.Config
	site *Site
}

func (p *Plan) qmgr(format string, args ...any) *Step {
	p.Steps = append(p.Steps, Step{Command: "qmgr", Args: []string{"-c", fmt.Sprintf(format, args...)}})
	return &p.Steps[len(p.Steps)-1]
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// String spells the step for a shell, without its input.
func (s Step) String() string {
	if s.User != "" {
		return "runuser -u " + s.User + " -- " + pbs.CommandLine(s.Command, s.Args...)
	}
	return pbs.CommandLine(s.Command, s.Args...)
}

// Print writes the plan as a shell script.
func (p *Plan) Print(w io.Writer) {
	for _, step := range p.Steps {
		if step.Input != "" {
			fmt.Fprintf(w, "%s <<'END_OF_HOOK'\n%sEND_OF_HOOK\n", step, step.Input)
		} else {
			fmt.Fprintln(w, step)
		}
	}
	p.printNotes(w)
}

func (p *Plan) printNotes(w io.Writer) {
	if len(p.Steps) == 0 {
		fmt.Fprintln(w, "# Nothing to do.")
	}
	for _, note := range p.Notes {
		fmt.Fprintln(w, "#", strings.ReplaceAll(note, "\n", "\n# "))
	}
}

// Apply runs the steps, and writes each before it does. After a failure it can be run again.
func (p *Plan) Apply(ctx context.Context, client *pbs.Client, w io.Writer) error {
	var alterer pbs.Alterer = client
	if session, err := client.NewSession(); err == nil {
		defer session.Close()
		alterer = session
	}
	var failure error
	for _, step := range p.Steps {
		if failure != nil && !step.always {
			continue
		}
		fmt.Fprintln(w, step)
		if err := step.run(ctx, client, alterer); err != nil && (step.Excuse == "" || ctx.Err() != nil) {
			failure = cmp.Or(failure, err)
		} else if err != nil {
			fmt.Fprintln(w, "#", step.Excuse)
		}
	}
	if failure != nil {
		return fmt.Errorf("%w; mend that and run setup again, as root on the server's host", failure)
	}
	p.printNotes(w)
	return nil
}

func (s Step) run(ctx context.Context, client *pbs.Client, alterer pbs.Alterer) error {
	if s.settings != nil {
		err := alterer.Alter(ctx, s.Args[len(s.Args)-1], s.settings)
		if result := pbs.ResultOf(err); result == pbs.Gone || result == pbs.Started {
			return nil
		}
		return err
	}
	options := pbs.Options{Input: s.Input}
	if s.User != "" {
		account, err := user.Lookup(s.User)
		if err != nil {
			return err
		}
		uid, _ := strconv.ParseUint(account.Uid, 10, 32) // numbers, on Unix
		gid, _ := strconv.ParseUint(account.Gid, 10, 32)
		options.As = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	_, err := client.RunWith(ctx, options, s.Command, s.Args...)
	return err
}

// Install plans all that the configuration needs and the site lacks.
func Install(cfg *config.Config, site *Site, guard bool) (*Plan, error) {
	p := &Plan{cfg: cfg, site: site}
	if err := p.describeSite(guard); err != nil {
		return nil, err
	}
	if cfg.Priority.Enabled {
		if err := p.installPriority(); err != nil {
			return nil, err
		}
	}
	if cfg.Gate.Enabled {
		p.installGate()
	}
	if guard {
		p.installHook(Guard)
	}
	return p, nil
}

// Remove plans the undoing of the priorities, the gate and the guard. Node classes and attributes stay, as jobs name them.
func Remove(cfg *config.Config, site *Site) *Plan {
	p := &Plan{cfg: cfg, site: site}
	p.removeHooks()
	p.removePriority()
	return p
}
