package live

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/qstream-hpc/qstream/internal/policy"
)

var hardware = []string{"ncpus", "ngpus", "mem", "vmem", "nodect", "mpiprocs"}

// Licence is a resource that is not hardware.
type Licence struct {
	Name  string
	InUse float64
	// Wanted is what the queued jobs ask for.
	Wanted float64
	// Holders are the users who have some, those with most first.
	Holders []string
}

// demand is what is held and wanted of one resource.
type demand struct {
	heldBy map[string]float64
	wanted float64
}

// Licences lists them, those most in use first. Configured are the resources that the site tracks.
func Licences(queue *policy.Queue, configured []string) []Licence {
	var licences []Licence
	for name, d := range demands(queue) {
		if isLicence(name, configured) {
			licences = append(licences, d.describe(name))
		}
	}
	slices.SortFunc(licences, func(a, b Licence) int {
		return cmp.Or(cmp.Compare(b.InUse, a.InUse), cmp.Compare(a.Name, b.Name))
	})
	return licences
}

// demands has each resource that a user holds or a queued job asks for.
func demands(queue *policy.Queue) map[string]*demand {
	byName := map[string]*demand{}
	demandFor := func(name string) *demand {
		d := byName[name]
		if d == nil {
			d = &demand{heldBy: map[string]float64{}}
			byName[name] = d
		}
		return d
	}
	for _, usage := range queue.Users {
		for name, amount := range usage.Resources {
			if amount > 0 {
				demandFor(name).heldBy[usage.User] = amount
			}
		}
	}
	for _, j := range queue.Waiting {
		starts := float64(j.Waiting())
		for _, amount := range j.Resources {
			if wanted := amount.Value * starts; wanted > 0 {
				demandFor(amount.Name).wanted += wanted
			}
		}
	}
	return byName
}

func (d *demand) describe(name string) Licence {
	l := Licence{Name: name, Wanted: d.wanted}
	l.Holders = slices.SortedFunc(maps.Keys(d.heldBy), func(a, b string) int {
		return cmp.Or(cmp.Compare(d.heldBy[b], d.heldBy[a]), cmp.Compare(a, b))
	})
	for _, user := range l.Holders {
		l.InUse += d.heldBy[user]
	}
	return l
}

// isLicence goes by the name or the site's list, since PBS does not know a licence from any other resource.
func isLicence(name string, configured []string) bool {
	return namesLicence(name) || slices.Contains(configured, name) && !slices.Contains(hardware, name)
}

// namesLicence takes ansys_lic_hpc and matlab-license, and not replicas.
func namesLicence(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return word == "lic" || word == "lics" || strings.Contains(word, "licen")
	})
}
