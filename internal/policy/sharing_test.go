package policy

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestNoWayOfNamingAProjectGivesAShareOrAWayOutOfABudget(t *testing.T) {
	priority := Priority{Among: Project, OverBudget: Last}
	spent := Overspent{Field: Project, Values: []string{"aero"}}
	roster := &Roster{Members: Members{Field: Project, Of: map[string][]string{"ada": {"Aero"}, "bob": {"hull"}}}}
	for _, c := range []struct {
		roster        *Roster
		user, project string
		want          Standing
	}{
		{nil, "ada", "AERO", Standing{"aero", true}},
		{roster, "ada", "made-up", Standing{"aero", true}},
		{roster, "bob", "aero", Standing{"hull", true}},
		{roster, "bob", "hull", Standing{"hull", false}},
		{roster, "unlisted", "aero", Standing{job.NoLabel, true}},
	} {
		got := NewSharing(priority, c.roster, spent).StandingOf(&job.Live{User: c.user, Project: c.project})
		testenv.Equal(t, c.user+" naming "+c.project, got, c.want)
	}
}

func TestAMeasureThatNoJobAsksForIsPointedOut(t *testing.T) {
	queue := NewQueue()
	queue.Waiting["1"] = &job.Live{Resources: job.Amounts{{Name: "lsdyna_lic", Value: 1}}}
	for measure, isSound := range map[string]bool{Jobs: true, "lsdyna_lic": true, "lsdyna_lci": false} {
		sharing := NewSharing(Priority{Measure: measure}, nil, Overspent{})
		testenv.Equal(t, measure, sharing.CheckMeasure(queue) == nil, isSound)
	}
}
