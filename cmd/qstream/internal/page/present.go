package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/kafka/queueview"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const (
	usersShown    = 12
	licencesShown = 12
	holdersShown  = 3
)

// present is who holds what now, and who waits.
type present struct {
	Total holding   `json:"total"`
	Users []holding `json:"users"`
	// Others sums the users that are not listed.
	Others     holding   `json:"others"`
	OtherUsers int       `json:"otherUsers"`
	Licences   []licence `json:"licences"`
	Next       []turn    `json:"next"`
	Fairness   starts    `json:"fairness"`
}

type holding struct {
	User      string  `json:"user"`
	Running   int     `json:"running"`
	Suspended int     `json:"suspended"`
	Queued    int     `json:"queued"`
	Cores     float64 `json:"cores"`
}

func (h *holding) add(other holding) {
	h.Running += other.Running
	h.Suspended += other.Suspended
	h.Queued += other.Queued
	h.Cores += other.Cores
}

type licence struct {
	Name  string  `json:"name"`
	InUse float64 `json:"inUse"`
	// Wanted is what the queued jobs ask for.
	Wanted  float64  `json:"wanted"`
	Holders []string `json:"holders"`
	Others  int      `json:"others"`
}

// turn is a user's first queued job.
type turn struct {
	User    string `json:"user"`
	Running int    `json:"running"`
	JobID   string `json:"jobID"`
}

func nextTurns(view *queueview.View, cfg *config.Config) (turns []turn) {
	for _, job := range first(policy.Next(&view.Queue, cfg.Priority), usersShown) {
		turns = append(turns, turn{clip(job.User), view.Users[job.User].Running, clip(accounting.ShortID(job.ID))})
	}
	return turns
}

func describePresent(view *queueview.View, cfg *config.Config) *present {
	p := &present{Licences: licences(view, cfg.Usage.Resources), Next: nextTurns(view, cfg)}
	for _, u := range view.Users {
		if u.Running+u.Suspended+u.Queued > 0 {
			h := holding{clip(u.User), u.Running, u.Suspended, u.Queued, u.Resources["ncpus"]}
			p.Users = append(p.Users, h)
			p.Total.add(h)
		}
	}
	slices.SortFunc(p.Users, func(a, b holding) int {
		return cmp.Or(cmp.Compare(b.Running, a.Running), cmp.Compare(b.Queued, a.Queued), cmp.Compare(a.User, b.User))
	})
	for _, h := range p.Users[min(len(p.Users), usersShown):] {
		p.Others.add(h)
		p.OtherUsers++
	}
	p.Users = first(p.Users, usersShown)
	return p
}

func licences(view *queueview.View, configured []string) []licence {
	// PBS does not know a licence from any other resource, so the site's list or the name must tell.
	verdicts := map[string]bool{}
	counts := func(name string) bool {
		verdict, known := verdicts[name]
		if !known {
			verdict = namesLicence(name) || slices.Contains(configured, name) && !isHardware(name)
			verdicts[name] = verdict
		}
		return verdict
	}
	held, wanted := map[string]map[string]float64{}, map[string]float64{}
	for _, u := range view.Users {
		for name, amount := range u.Resources {
			if amount > 0 && counts(name) {
				if held[name] == nil {
					held[name], wanted[name] = map[string]float64{}, 0
				}
				held[name][u.User] = amount
			}
		}
	}
	for _, job := range view.Waiting {
		for _, amount := range job.Resources {
			if want := amount.Value * float64(job.Waiting()); want > 0 && counts(amount.Name) {
				wanted[amount.Name] += want
			}
		}
	}

	var all []licence
	for name, want := range wanted {
		l := licence{Name: clip(name), Wanted: want, Others: max(len(held[name])-holdersShown, 0)}
		for amount := range maps.Values(held[name]) {
			l.InUse += amount
		}
		for _, user := range first(largestFirst(held[name], cmp.Compare), holdersShown) {
			l.Holders = append(l.Holders, clip(user))
		}
		all = append(all, l)
	}
	slices.SortFunc(all, func(a, b licence) int { return cmp.Or(cmp.Compare(b.InUse, a.InUse), cmp.Compare(a.Name, b.Name)) })
	return first(all, licencesShown)
}

// namesLicence takes ansys_lic_hpc and matlab-license, and not replicas.
func namesLicence(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return word == "lic" || word == "lics" || strings.Contains(word, "licen") })
}

func isHardware(name string) bool {
	return slices.Contains([]string{"ncpus", "ngpus", "mem", "vmem", "nodect", "mpiprocs"}, name)
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// largestFirst returns a map's keys by falling value, and in a stable order among equals.
func largestFirst[V any](values map[string]V, compare func(a, b V) int) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(compare(values[b], values[a]), cmp.Compare(a, b))
	})
}
