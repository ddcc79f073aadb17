package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// The fields of a live job that say whose it is.
const (
	User    = "user"
	Group   = "group"
	Project = "project"
	Account = "account"
)

// Roster is what the site's sheets say of who belongs where. It never changes. The zero Roster has no sheet.
type Roster struct {
	Labels  []*tariff.Label
	Members Members
	// At is the time for which the labels' dates are read.
	At time.Time
}

// Members lists the projects, or the accounts, that each user may name. PBS takes any text for either.
type Members struct {
	// Field is empty without such a list.
	Field string
	// Of has each user's, in the order of the sheet. Its keys are in lower case.
	Of map[string][]string
}

// ValueOf returns a live job's queue, user, group, project, account or label, or job.NoLabel if it has none.
// It knows no other field.
func (r *Roster) ValueOf(field, user string, account job.Account) (value string, isKnown bool) {
	switch field {
	case "queue":
		value = account.Queue
	case User:
		value = user
	case Group:
		value = account.Group
	case Project:
		value = account.Project
	case Account:
		value = account.Name
	default:
		return r.labelOf(field, user, account)
	}
	if field == r.Members.Field {
		value = r.Members.allowed(user, value)
	}
	return cmp.Or(value, job.NoLabel), true
}

// Knows reports whether ValueOf can tell a field.
func (r *Roster) Knows(field string) bool {
	_, isKnown := r.ValueOf(field, "", job.Account{})
	return isKnown
}

// WhyNoDemotion is the complaint about budgets for a field that a roster does not know.
func WhyNoDemotion(field string) string {
	return "the budgets go by " + field + ", which is not known of a waiting job, so nobody goes last; " +
		"priority.over_budget needs budgets by user, group, project, account, queue, or a label that this host has"
}

func (r *Roster) labelOf(name, user string, account job.Account) (value string, isKnown bool) {
	for _, label := range r.Labels {
		if label.Name == name {
			key, _ := r.ValueOf(label.Field, user, account)
			return label.At(key, r.At), true
		}
	}
	return job.NoLabel, false
}

// allowed takes a job that names somebody else's project for one of its user's first.
// Were it nobody's, a user could win turns by naming no project, or a new one for each job.
func (m Members) allowed(user, named string) string {
	own := m.Of[strings.ToLower(user)]
	if len(own) == 0 {
		return ""
	}
	place := slices.IndexFunc(own, func(listed string) bool { return strings.EqualFold(listed, named) })
	return own[max(place, 0)]
}

// Overspent names those who are over budget.
type Overspent struct {
	Field string `json:"field,omitempty"`
	// Values are in lower case, and sorted.
	Values []string `json:"values,omitempty"`
}

// Equal reports whether two lists name the same.
func (o Overspent) Equal(other Overspent) bool {
	return o.Field == other.Field && slices.Equal(o.Values, other.Values)
}

// Has takes a value in any letter case.
func (o Overspent) Has(value string) bool {
	_, found := slices.BinarySearch(o.Values, strings.ToLower(value))
	return found
}
