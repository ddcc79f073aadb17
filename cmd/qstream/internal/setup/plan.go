package setup

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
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

// Plan is what is to be done, and what is left to the administrator.
type Plan struct {
	// Overrides say what becomes of the site's own policy. They are shown before anything is done.
	Overrides []string
	Steps     []Step
	Notes     []string

	cfg  *config.Config
	site *Site
}

func (p *Plan) add(step Step) *Step {
	p.Steps = append(p.Steps, step)
	return &p.Steps[len(p.Steps)-1]
}

func (p *Plan) qmgr(format string, args ...any) *Step {
	return p.add(Step{Command: "qmgr", Args: []string{"-c", fmt.Sprintf(format, args...)}})
}

func (p *Plan) onHost(command string, args ...string) *Step {
	return p.add(Step{Command: command, Args: args, onHost: true})
}

func (p *Plan) writeFile(path, mode, text string) {
	p.onHost("install", "-D", "-m", mode, "/dev/stdin", path).Input = text
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// schedulers are the site's, or that of a new server.
func (p *Plan) schedulers() []Scheduler {
	if len(p.site.Schedulers) == 0 {
		attributes := pbs.Object{"sched_priv": "/var/spool/pbs/sched_priv"}
		return []Scheduler{{Name: pbs.DefaultScheduler, Attributes: attributes}}
	}
	return p.site.Schedulers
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

// Print writes the plan as a shell script.
func (p *Plan) Print(w io.Writer) {
	printComments(w, p.Overrides)
	for _, step := range p.Steps {
		step.print(w, true)
	}
	p.printNotes(w)
}

func (p *Plan) printNotes(w io.Writer) {
	if len(p.Steps) == 0 {
		fmt.Fprintln(w, "# Nothing to do.")
	}
	printComments(w, p.Notes)
}

func printComments(w io.Writer, comments []string) {
	for _, comment := range comments {
		fmt.Fprintln(w, "#", strings.ReplaceAll(comment, "\n", "\n# "))
	}
}

// Apply runs the steps, and writes each before it does. After a failure it can be run again.
func (p *Plan) Apply(ctx context.Context, client *pbs.Client, w io.Writer) error {
	var alterer pbs.Alterer = client
	if session, err := client.NewSession(); err == nil {
		defer session.Close()
		alterer = session
	}
	printComments(w, p.Overrides)
	for _, step := range p.Steps {
		step.print(w, step.onHost)
		err := step.run(ctx, client, alterer)
		if err == nil {
			continue
		}
		if step.Excuse == "" || ctx.Err() != nil {
			return fmt.Errorf("%w; mend that and run setup again, as root on the server's host", err)
		}
		fmt.Fprintln(w, "#", step.Excuse)
	}
	p.printNotes(w)
	return nil
}

func (s Step) run(ctx context.Context, client *pbs.Client, alterer pbs.Alterer) error {
	switch {
	case s.settings != nil:
		err := alterer.Alter(ctx, s.Args[len(s.Args)-1], s.settings)
		if result := pbs.ResultOf(err); result == pbs.Gone || result == pbs.Started {
			return nil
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

// Options are what the configuration does not say.
type Options struct {
	Guard bool
	// Program is the path of qstream, for the gate's script.
	Program string
}

// Install plans all that the configuration needs and the site lacks.
func Install(cfg *config.Config, site *Site, options Options) (*Plan, error) {
	p := &Plan{cfg: cfg, site: site}
	p.removeHookGate()
	if err := p.describeSite(options.Guard); err != nil {
		return nil, err
	}
	if cfg.Priority.Enabled {
		if err := p.installPriority(); err != nil {
			return nil, err
		}
	}
	if cfg.Gate.Enabled {
		if err := p.installGate(options.Program); err != nil {
			return nil, err
		}
	}
	if options.Guard {
		p.installGuard()
	}
	return p, nil
}

// InstallPriority plans only what the priorities need.
func InstallPriority(cfg *config.Config, site *Site) (*Plan, error) {
	p := &Plan{cfg: cfg, site: site}
	return p, p.installPriority()
}

// Remove plans the undoing of the priorities, the gate and the guard.
// Node classes and attributes stay, as jobs name them.
func Remove(cfg *config.Config, site *Site) *Plan {
	p := &Plan{cfg: cfg, site: site}
	p.removeHookGate()
	p.removeHooks()
	p.removeGate()
	p.removePriority()
	return p
}
