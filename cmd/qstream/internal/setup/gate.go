package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/pbs/gate"
)

const dynamicResource = "server_dyn_res"

// The script's path goes through sed, the parser of sched_config and a shell, which quote in three ways.
var plainPath = regexp.MustCompile(`^/[A-Za-z0-9_./+-]+$`)

// gateFile is in the scheduler's folder, since the scheduler runs no script from one that others can write to.
func (s Scheduler) gateFile() string {
	return filepath.Join(s.Attributes["sched_priv"], gate.Resource)
}

// gateValue answers even if the script cannot be run. For one that prints nothing, a cycle waits 30 seconds.
func (s Scheduler) gateValue() string {
	return fmt.Sprintf(`"%s !%s || echo 0"`, gate.Resource, s.gateFile())
}

// RunsGate reports whether sched_config has the gate's line, and its script is there.
func (s Scheduler) RunsGate() bool {
	return s.GateScript != "" && slices.Contains(s.Config[dynamicResource], s.gateValue())
}

func (s Scheduler) namesGate() bool {
	return slices.ContainsFunc(s.Config[dynamicResource], func(value string) bool {
		return strings.HasPrefix(value, `"`+gate.Resource+" ")
	})
}

func (p *Plan) installGate(program string) error {
	dir, err := filepath.Abs(string(p.cfg.Gate.Dir))
	if err != nil {
		return err
	}
	if len(p.site.Schedulers) > 0 {
		if err := checkProgram(program); err != nil {
			return err
		}
	}
	if err := p.makeGateDir(dir); err != nil {
		return err
	}
	if p.site.Resources[gate.Resource] == nil {
		p.qmgr("create resource %s type=long", gate.Resource)
	}
	for _, scheduler := range p.schedulers() {
		if scheduler.Config == nil && scheduler.Name != pbs.DefaultScheduler {
			p.note("Scheduler %s gets no gate, since %s cannot be read here. Run this again when it can.",
				scheduler.Name, scheduler.ConfigFile())
			continue
		}
		if !plainPath.MatchString(scheduler.gateFile()) {
			return fmt.Errorf("sched_config cannot name a script in %q; "+
				"give scheduler %s a sched_priv without blanks or signs",
				scheduler.Attributes["sched_priv"], scheduler.Name)
		}
		p.addGate(scheduler, gate.Script(program, gate.Dir(dir), scheduler.Name, p.cfg.PBS.AccountingDir()))
		p.estimateExactly(scheduler)
	}
	return nil
}

func (p *Plan) addGate(scheduler Scheduler, script string) {
	isCurrent := scheduler.GateScript == script && scheduler.gateMode == 0o755
	if !isCurrent {
		p.writeFile(scheduler.gateFile(), "755", script)
	}
	if !slices.Contains(scheduler.Config[dynamicResource], scheduler.gateValue()) {
		if scheduler.namesGate() { // the file was copied from another scheduler's
			p.dropGateLine(scheduler)
		}
		line := dynamicResource + ": " + scheduler.gateValue()
		p.editConfig(scheduler, ".before-qstream", "$a "+line, "gains the line "+line)
	}
	// A scheduler drops the line if the script is missing when it reads the file.
	if !scheduler.RunsGate() || !isCurrent {
		p.reload(scheduler)
	}
}

func (p *Plan) reload(scheduler Scheduler) {
	step := p.qmgr("%s", pbs.ReloadDirective(scheduler.Name))
	step.comment = "This changes nothing, and makes the scheduler read sched_config again."
}

func (p *Plan) dropGateLine(scheduler Scheduler) {
	const blanks = `[[:space:]]*`
	sedScript := `/^` + blanks + dynamicResource + blanks + `:` + blanks + `"` + gate.Resource + ` /d`
	p.editConfig(scheduler, ".with-qstream", sedScript, "loses its line for "+gate.Resource)
}

func (p *Plan) editConfig(scheduler Scheduler, copySuffix, sedScript, change string) {
	file := scheduler.ConfigFile()
	backup := p.onHost("cp", "-p", "--backup=numbered", file, file+copySuffix)
	backup.comment = file + " " + change
	p.onHost("sed", "-i", "--follow-symlinks", sedScript, file)
}

// makeGateDir gives the folder to the owner of the one above it,
// which is where a sink that is not root keeps its state.
func (p *Plan) makeGateDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return gate.Dir(dir).Check()
	}
	owner := uint32(0)
	if above, err := os.Stat(filepath.Dir(dir)); err == nil {
		owner = ownerOf(above)
	}
	p.onHost("install", "-d", "-m", "755", "-o", strconv.Itoa(int(owner)), dir)
	return nil
}

func ownerOf(info os.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// checkProgram makes the check that PBS makes of the script: whoever can replace the program would become root.
func checkProgram(program string) error {
	for path := program; ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		isShared := info.Mode()&0o022 != 0 && info.Mode()&os.ModeSticky == 0
		if ownerOf(info) != 0 || isShared {
			return config.Invalid("the scheduler would run %s as root, but others than root can change %s; "+
				"install the package or copy qstream to /usr/local/bin, and run setup from there", program, path)
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}

func (p *Plan) removeGate() {
	for _, scheduler := range p.site.Schedulers {
		if scheduler.namesGate() {
			p.restoreEstimates(scheduler)
			p.dropGateLine(scheduler)
			p.reload(scheduler)
		}
		if scheduler.GateScript != "" {
			p.onHost("rm", scheduler.gateFile())
		}
	}
	if p.site.Resources[gate.Resource] != nil {
		step := p.qmgr("delete resource %s", gate.Resource)
		step.Excuse = "The resource does no harm, and can go when no job asks for it."
	}
}
