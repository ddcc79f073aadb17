package setup

import (
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// removePriority undoes installPriority, and gives the site back what that replaced.
func (p *Plan) removePriority() {
	names := []string{p.cfg.Priority.Resource}
	if policy.Mentions(p.site.Formula(), p.cfg.Owners.Resource) || p.cfg.Nodes.HasOwners() {
		names = append(names, p.cfg.Owners.Resource) // otherwise it is not of our making
	}
	if !p.site.HasPriority(p.cfg) {
		p.deleteLeftResources(names)
		return
	}
	var replaced Replaced
	if p.site.Replaced != nil {
		replaced = *p.site.Replaced
	}
	if !p.restoreFormulas(replaced) {
		return
	}
	for _, name := range names {
		if earlier, wasSites := replaced.Resources[name]; wasSites {
			p.setResource(name, earlier.Flag, earlier.Default)
			continue
		}
		p.setDefault(name, p.site.Server["resources_default."+name], "")
		p.deleteResource(name)
	}
	if p.site.Replaced != nil {
		p.onHost("rm", replacedFile(p.cfg.PBS))
	}
	if len(replaced.Resources) > 0 {
		p.note("The site's own formula and default are back. " +
			"Waiting jobs keep qstream's values until something alters them.")
	}
}

// deleteLeftResources finishes an earlier --remove, and leaves alone a resource that the site uses.
func (p *Plan) deleteLeftResources(names []string) {
	for _, name := range names {
		if p.site.usesItself(name) {
			p.note("The server uses %s in a form of the site's own, which stays.", name)
		} else {
			p.deleteResource(name)
		}
	}
}

// restoreFormulas reports false if a formula still needs our resources, which must then stay.
func (p *Plan) restoreFormulas(replaced Replaced) (ok bool) {
	for _, current := range p.site.formulas() {
		earlier, wasSites := replaced.Formulas[current.object]
		own, isAsWritten := p.sitesOwn(current.text)
		switch {
		case isAsWritten && own == "" && wasSites:
			p.setFormula(current, earlier)
		case isAsWritten:
			p.setFormula(current, own)
		case !wasSites:
			p.note("%s has qstream's resources in a form of the site's own. Take them out of it, and run this again.",
				formulaAttribute)
			return false
		}
	}
	return true
}

func (p *Plan) deleteResource(name string) {
	if p.site.Resources[name] == nil {
		return
	}
	stays := fmt.Sprintf("The resource %s does no harm, and can go when no job has it, "+
		"finished jobs in the history included. Run this again then.", name)
	isInUse := slices.ContainsFunc(p.site.Jobs, func(j job.Live) bool {
		return carries(j, name) && j.Queue != job.DoorbellQueue
	})
	if isInUse {
		p.note("%s", stays)
	} else {
		p.qmgr("delete resource %s", name).Excuse = stays
	}
}
