package setup

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/qstream-hpc/qstream/internal/policy"
)

const formulaAttribute = "job_sort_formula"

// Beside a site's own formula, one rung outweighs the whole range of job_priority, which users set.
// A power of two costs the scheduler's float no precision.
const siteWeight = 2048

// combined matches the formula that installFormula makes of the site's own and ours.
var combined = regexp.MustCompile(fmt.Sprintf(`^\((.*)\) \+ %d\*\(([^()]*)\)$`, siteWeight))

// formula is the job_sort_formula of an object, as qmgr names it. Its text may be empty.
type formula struct{ object, text string }

// formulas are those in force. The server's holds for every scheduler. Without one, each may have its own.
func (s *Site) formulas() []formula {
	var ofSchedulers []formula
	anyHasOne := false
	for _, scheduler := range s.Schedulers {
		text := scheduler.Attributes[formulaAttribute]
		ofSchedulers = append(ofSchedulers, formula{"sched " + scheduler.Name, text})
		anyHasOne = anyHasOne || text != ""
	}
	if anyHasOne && s.Server[formulaAttribute] == "" {
		return ofSchedulers
	}
	return []formula{{"server", s.Server[formulaAttribute]}}
}

// Formula is the server's, or else the first scheduler's.
func (s *Site) Formula() string { return s.formulas()[0].text }

// checkSchedulers finds what would make a scheduler ignore the formula, or start nothing under it.
func (p *Plan) checkSchedulers() error {
	var problems []string
	for _, scheduler := range p.site.Schedulers {
		if threshold := scheduler.Attributes[formulaAttribute+"_threshold"]; threshold != "" {
			problems = append(problems, fmt.Sprintf(
				"the scheduler starts no job whose formula is at or below job_sort_formula_threshold (%s), "+
					"and qstream's can be negative; first run qmgr -c 'unset sched %s job_sort_formula_threshold'",
				threshold, scheduler.Name))
		}
		if scheduler.Attributes[formulaAttribute] != "" && p.site.Server[formulaAttribute] != "" {
			problems = append(problems, fmt.Sprintf(
				"scheduler %s has a job_sort_formula beside the server's, and PBS lets neither change then; "+
					"first run qmgr -c 'unset sched %[1]s job_sort_formula'", scheduler.Name))
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	return nil
}

// sitesOwn returns a formula without qstream's part.
// It fails for one that has our resources in a form that setup did not write.
func (p *Plan) sitesOwn(formula string) (own string, ok bool) {
	resource := "(?:" + p.cfg.Priority.Resource + "|" + p.cfg.Owners.Resource + ")"
	ours := regexp.MustCompile(`^-?(?:\d+\*)?` + resource + `(?: - (?:\d+\*)?` + resource + `)?$`)
	if match := combined.FindStringSubmatch(formula); match != nil && ours.MatchString(match[2]) {
		return match[1], true
	}
	if ours.MatchString(formula) {
		return "", true
	}
	return formula, !policy.Mentions(formula, resource)
}

func (p *Plan) installFormula(current formula, ours string) error {
	own, ok := p.sitesOwn(current.text)
	if !ok {
		return p.leaveFormula(current, ours)
	}
	wanted := ours
	if own != "" {
		wanted = fmt.Sprintf("(%s) + %d*(%s)", own, siteWeight, ours)
		if current.text == own {
			p.override("The formula %s will outweigh one running job only where it differs by more than %d.",
				own, siteWeight)
		}
	}
	p.setFormula(current, wanted)
	return nil
}

// leaveFormula accepts a formula into which the site itself has written our resources, unless it sorts backwards.
func (p *Plan) leaveFormula(current formula, ours string) error {
	err := policy.CheckFormula(p.cfg.Policy(), current.text)
	if errors.Is(err, policy.ErrReversed) {
		return fmt.Errorf("%w, so the wrong jobs would start first; "+
			"correct it with qmgr. qstream's part would be: %s", err, ours)
	}
	if err != nil {
		p.override("%v. Check that it sorts as %s does.", err, ours)
	}
	p.note("%s has qstream's resources in a form of the site's own, and stays. qstream's part would be: %s",
		formulaAttribute, ours)
	return nil
}

func (p *Plan) setFormula(current formula, wanted string) {
	switch {
	case wanted == current.text:
	case wanted == "":
		p.qmgr("unset %s %s", current.object, formulaAttribute)
	case strings.Contains(wanted, `"`):
		p.qmgr("set %s %s='%s'", current.object, formulaAttribute, wanted)
	default:
		p.qmgr(`set %s %s="%s"`, current.object, formulaAttribute, wanted)
	}
}
