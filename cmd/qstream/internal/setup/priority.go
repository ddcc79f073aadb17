package setup

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// With more steps than this, running them one by one takes too many of the server's ports.
const manySteps = 200

// policyResources are the resources that the sink writes, with the value of a job that it has not seen.
func (p *Plan) policyResources() (defaults []pbs.Setting) {
	if p.cfg.Priority.Policy != policy.NoPolicy {
		defaults = append(defaults, pbs.Setting{Resource: p.cfg.Priority.Resource, Value: policy.Unranked})
	}
	if p.cfg.Nodes.HasOwners() {
		defaults = append(defaults, pbs.Setting{Resource: p.cfg.Owners.Resource, Value: p.cfg.Owners.Guest})
	}
	return defaults
}

// HasPriority reports whether setup has installed the priorities. The resource does not tell,
// since a site may have one of its own and ours outlives --remove. Where the
// file of replaced settings is missing or out of reach, the resource's default does.
func (s *Site) HasPriority(cfg *config.Config) bool {
	hasDefault := func(resource string, value int) bool {
		return s.Server["resources_default."+resource] == strconv.Itoa(value)
	}
	if cfg.Priority.Policy == policy.NoPolicy && hasDefault(cfg.Owners.Resource, cfg.Owners.Guest) {
		return true
	}
	return s.Replaced != nil || hasDefault(cfg.Priority.Resource, policy.Unranked)
}

func (p *Plan) installPriority() error {
	ours, err := policy.Formula(p.cfg.Policy())
	if err != nil {
		return config.Invalid("%w", err)
	}
	if err := p.checkSchedulers(); err != nil {
		return err
	}
	for _, scheduler := range p.site.Schedulers {
		p.noteOverrides(scheduler)
	}
	formulas := p.site.formulas()
	p.keepReplaced(formulas)
	defaults := p.policyResources()
	for _, setting := range defaults {
		p.installResource(setting)
	}
	for _, j := range p.site.Jobs {
		p.giveDefaults(j, defaults)
	}
	if len(p.Steps) > manySteps {
		p.note("Use --apply for this many jobs. Each qalter holds one of PBS's 512 ports for a minute.")
	}
	for _, current := range formulas {
		if err := p.installFormula(current, ours); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) installResource(setting pbs.Setting) {
	name := setting.Resource
	resource, exists := p.site.Resources[name]
	if !exists {
		p.qmgr("create resource %s type=long,flag=r", name)
	}
	flag := resource["flag"]
	if exists && !strings.ContainsAny(flag, "ri") {
		flag += "r" // or users could set it
	}
	p.setResource(name, flag, strconv.Itoa(setting.Value))
}

// setResource gives a resource its flag and its default, either of which may be empty.
func (p *Plan) setResource(name, flag, value string) {
	current := p.site.Server["resources_default."+name]
	if flag != p.site.Resources[name]["flag"] {
		// PBS changes no flag of a resource that is in use, and a default is a use.
		p.setDefault(name, current, "")
		current = ""
		directive := fmt.Sprintf("set resource %s flag=%s", name, flag)
		if flag == "" {
			directive = fmt.Sprintf("unset resource %s flag", name)
		}
		p.qmgr("%s", directive).Excuse = "PBS allows that only when no job has the resource; run that command then. " +
			"Without the flag r, users can set the resource themselves."
	}
	p.setDefault(name, current, value)
}

func (p *Plan) setDefault(name, current, wanted string) {
	switch wanted {
	case current:
	case "":
		p.qmgr("unset server resources_default.%s", name)
	default:
		p.qmgr("set server resources_default.%s=%s", name, wanted)
	}
}

// giveDefaults alters a job that is older than the defaults. The formula takes a missing value for 0, the best rung.
func (p *Plan) giveDefaults(j job.Live, defaults []pbs.Setting) {
	if !j.IsPending() || j.Queue == job.DoorbellQueue || pbs.CheckID(j.ID, p.cfg.PBS.Server) != nil {
		return
	}
	lacking := slices.DeleteFunc(slices.Clone(defaults), func(s pbs.Setting) bool { return carries(j, s.Resource) })
	if len(lacking) > 0 {
		p.add(Step{
			Command:  "qalter",
			Args:     pbs.AlterArguments(j.ID, lacking),
			settings: lacking,
			Excuse:   "This job could not be altered, and may start out of turn.",
		})
	}
}

func carries(j job.Live, resource string) bool {
	_, has := j.Resources.Get(resource)
	return has
}
