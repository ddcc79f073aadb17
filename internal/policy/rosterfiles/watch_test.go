package rosterfiles

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func valueOf(w *Watcher, field, user, project string) string {
	value, _ := w.Roster().ValueOf(field, user, job.Account{Project: project})
	return value
}

func TestNamingAnothersProjectCountsForOnesOwn(t *testing.T) {
	dir := t.TempDir()
	cfg := config.Default()
	cfg.Timezone = "UTC"
	cfg.Priority.Among = "faculty"
	members := testenv.Write(t, filepath.Join(dir, "members.csv"), "Project;User\naero;Ada\nhull;ada\nHull;bob\n")
	cfg.Priority.Members = policy.SheetPath(members)
	const faculties = "project,faculty,effective_from\naero,air,\nhull,sea,\nhull,land,2999-01-01\n"
	faculty := config.Path(testenv.Write(t, filepath.Join(dir, "faculties.csv"), faculties))
	cfg.Labels = map[string]config.Label{"faculty": {From: "project", File: faculty}}
	w, err := NewWatcher(cfg)
	testenv.Must(t, err)

	for _, c := range [][3]string{
		{"ada", "hull", "hull"}, {"ada", "HULL", "hull"}, {"ada", "made-up", "aero"}, {"ada", "", "aero"},
		{"bob", "aero", "hull"}, {"cy", "aero", job.NoLabel},
	} {
		testenv.Equal(t, c[0]+" naming "+c[1], valueOf(w, "project", c[0], c[1]), c[2])
	}
	testenv.Equal(t, "a label that goes by the project", valueOf(w, "faculty", "bob", "aero"), "sea")

	status := &health.Registry{}
	go w.Watch(t.Context(), slog.New(slog.DiscardHandler), status)
	testenv.Write(t, members, "project,user\naero,\n")
	testenv.Eventually(t, "the complaint", func() bool { return status.All()["shares"] != nil })
	testenv.Equal(t, "with a broken sheet", valueOf(w, "project", "bob", "aero"), "hull")
	testenv.Write(t, members, "project,user\naero,bob\n")
	testenv.Eventually(t, "the new sheet", func() bool { return valueOf(w, "project", "bob", "") == "aero" })
}

func TestASheetOfMembersIsRefusedWithItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"name,project\nada,aero\n":                  "no row names the columns user and project",
		"user,project\n":                            "no rows",
		"project,user\naero,ada,bob\n":              "line 2: give each pair",
		"project,user\naero,ada bob\n":              "is not one user's name",
		"user,account,project\nada,x,aero\n":        `the column "account" would be ignored`,
		"user,account\nada,\n":                      "line 2: a row needs both its user and its account",
		"user,project,format_version\nada,aero,2\n": "upgrade qstream",
	} {
		_, err := parseMembers([]byte(text))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
