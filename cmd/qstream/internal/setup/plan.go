package setup

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// Plan is what is to be done, and what is left to the administrator.
type Plan struct {
	// Overrides say what becomes of the site's own policy. They are shown before anything is done.
	Overrides []string
	Steps     []Step
	Notes     []string

	cfg  *config.Config
	site *Site
}

// add returns the step for a comment or an excuse, which must be given before the next step is added.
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

func (p *Plan) override(format string, args ...any) {
	p.Overrides = append(p.Overrides, fmt.Sprintf(format, args...))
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
	// Without pbs_tclsh each alter takes a connection of its own, which is only slower.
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
