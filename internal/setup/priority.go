package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/ladder"
	"github.com/qstream-hpc/qstream/internal/owners"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/wire"
)

const formulaAttribute = "job_sort_formula"

// Beside a site's own formula, one rung outweighs the whole range of job_priority, which users set.
// A power of two costs the scheduler's float no precision.
const siteWeight = 2048

var combined = regexp.MustCompile(fmt.Sprintf(`^\((.*)\) \+ %d\*\(([^()]*)\)$`, siteWeight))

// policyResources are the resources that the sink writes, with the value of a job that it has not seen.
func (p *Plan) policyResources() (defaults []pbs.Setting) {
	if p.cfg.Priority.Policy != config.NoPolicy {
		defaults = append(defaults, pbs.Setting{Resource: p.cfg.Priority.Resource, Value: ladder.Unranked})
	}
	if len(owners.Groups(p.cfg.Nodes)) > 0 {
		defaults = append(defaults, pbs.Setting{Resource: p.cfg.Owners.Resource, Value: p.cfg.Owners.Guest})
	}
	return defaults
}

// sitesOwn returns a formula without qstream's part. It fails for one that has our resources in a form that setup did not write.
func (p *Plan) sitesOwn(formula string) (own string, ok bool) {
	resource := "(?:" + p.cfg.Priority.Resource + "|" + p.cfg.Owners.Resource + ")"
	ours := regexp.MustCompile(`^-?(?:\d+\*)?` + resource + `(?: - (?:\d+\*)?` + resource + `)?$`)
	if match := combined.FindStringSubmatch(formula); match != nil && ours.MatchString(match[2]) {
		return match[1], true
	} else if ours.MatchString(formula) {
		return "", true
	}
	return formula, !regexp.MustCompile(`\b` + resource + `\b`).MatchString(formula)
}

func (p *Plan) installPriority() error {
	wanted, err := ladder.Formula(p.cfg)
	if err != nil {
		return err
	}
	if threshold := p.site.Schedulers["default"]["job_sort_formula_threshold"]; threshold != "" {
		return fmt.Errorf("the scheduler starts no job whose formula is at or below job_sort_formula_threshold (%s), and qstream's can be negative; first run qmgr -c 'unset sched default job_sort_formula_threshold'", threshold)
	}
	defaults := p.policyResources()
	for _, setting := range defaults {
		name := setting.Resource
		if resource, exists := p.site.Resources[name]; !exists {
			p.qmgr("create resource %s type=long,flag=r", name)
		} else if !strings.ContainsAny(resource["flag"], "ri") {
			p.qmgr("set resource %s flag=%sr", name, resource["flag"]) // or users could set it
		}
		if had := p.site.Server["resources_default."+name]; had != strconv.Itoa(setting.Value) {
			if had != "" {
				p.note("resources_default.%s was %s. --remove unsets it and takes the resource out of the formula, whoever put it there.", name, had)
			}
			p.qmgr("set server resources_default.%s=%d", name, setting.Value)
		}
	}
	// The formula takes a missing value for 0, the best rung.
	for _, job := range p.site.Jobs {
		lacking := slices.DeleteFunc(slices.Clone(defaults), func(s pbs.Setting) bool { _, has := job.Resources.Get(s.Resource); return has })
		if job.IsPending() && len(lacking) > 0 && job.Queue != wire.DoorbellQueue && pbs.CheckID(job.ID, p.cfg.PBS.Server) == nil {
			p.Steps = append(p.Steps, Step{Command: "qalter", Args: pbs.AlterArguments(job.ID, lacking), settings: lacking, Excuse: "This job could not be altered, and may start out of turn."})
		}
	}
	if len(p.Steps) > 200 {
		p.note("Use --apply for this many jobs. Each qalter holds one of PBS's 512 ports for a minute.")
	}

	current, object := p.site.Formula()
	own, ok := p.sitesOwn(current)
	if !ok {
		p.note("%s has qstream's resources in a form of the site's own, and stays. qstream's part would be: %s", formulaAttribute, wanted)
		return nil
	}
	if own != "" {
		wanted = fmt.Sprintf("(%s) + %d*(%s)", own, siteWeight, wanted)
	}
	if current != wanted {
		p.setFormula(object, wanted)
	}
	if p.site.IsOn("by_queue") {
		p.note("With by_queue on, jobs are sorted only within each queue. To sort across queues, set\n\"by_queue: False ALL\" in %s and send SIGHUP to pbs_sched.", p.site.ConfigFile())
	}
	return nil
}

func (p *Plan) setFormula(object, formula string) {
	quote := `"`
	if strings.Contains(formula, quote) {
		quote = "'"
	}
	p.qmgr("set %s %s=%s", object, formulaAttribute, quote+formula+quote)
}

func (p *Plan) removePriority() {
	current, object := p.site.Formula()
	switch own, ok := p.sitesOwn(current); {
	case !ok:
		p.note("%s has qstream's resources in a form of the site's own. Take them out of it, and run this again.", formulaAttribute)
		return
	case own == current:
	case own == "":
		p.qmgr("unset %s %s", object, formulaAttribute)
	default:
		p.setFormula(object, own)
	}
	for _, name := range []string{p.cfg.Priority.Resource, p.cfg.Owners.Resource} {
		if name == p.cfg.Owners.Resource && !strings.Contains(current, name) && len(owners.Groups(p.cfg.Nodes)) == 0 {
			continue // it is not of our making
		}
		if p.site.Server["resources_default."+name] != "" {
			p.qmgr("unset server resources_default.%s", name)
		}
		if p.site.Resources[name] == nil {
			continue
		}
		stays := fmt.Sprintf("The resource %s does no harm, and can go when no job has it, finished jobs in the history included. Run this again then.", name)
		if slices.ContainsFunc(p.site.Jobs, func(job wire.Job) bool {
			_, has := job.Resources.Get(name)
			return has && job.Queue != wire.DoorbellQueue
		}) {
			p.note("%s", stays)
		} else {
			p.qmgr("delete resource %s", name).Excuse = stays
		}
	}
}
