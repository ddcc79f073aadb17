package config

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestSharesAndBudgetsAreReadBesideTheirFile(t *testing.T) {
	dir := t.TempDir()
	const text = "priority: {measure: ncpus, among: project, shares: {aero: 3, hull: 0.5}, members: m.csv}\n" +
		"budgets: {file: b.csv}\n"
	c, err := Load(testenv.Write(t, filepath.Join(dir, "qstream.yaml"), text))
	testenv.Must(t, err)
	testenv.Equal(t, "shares", c.Priority.Shares, map[string]float64{"aero": 3, "hull": 0.5})
	testenv.Equal(t, "members", string(c.Priority.Members), filepath.Join(dir, "m.csv"))
	testenv.Equal(t, "budgets", string(c.Budgets.File), filepath.Join(dir, "b.csv"))
}

func TestAPolicyThatWouldDoNothingIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{measure: cores}":       "write ncpus",
		"{measure: NCPUS}":       "write ncpus",
		"{measure: walltime}":    "no amount that a job holds",
		"{among: department}":    "is not one of user, group, project, account",
		"{shares: {a: 0}}":       "priority.shares.a: must be from 0.001",
		"{shares: {a: 1, A: 2}}": "differ only in letter case",
		"{over_budget: hold}":    "is not one of ignore, last",
	} {
		_, err := Load(testenv.Write(t, filepath.Join(t.TempDir(), "qstream.yaml"), "priority: "+text))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
