package setup

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// standIn is a PBS installation in a temporary folder, whose commands are these scripts.
func standIn(t *testing.T, scripts map[string]string) (*pbs.Client, config.PBS) {
	t.Helper()
	cfg := config.Default()
	dir := t.TempDir()
	cfg.PBS = config.PBS{Exec: dir, Home: dir}
	for name, text := range scripts {
		testenv.Write(t, filepath.Join(dir, "bin", name), "#!/bin/sh\n"+text)
	}
	client, err := pbs.New(pbs.OptionsOf(cfg))
	testenv.Must(t, err)
	return client, cfg.PBS
}

func TestASurveyReadsTheServerAndWhatSetupReplaced(t *testing.T) {
	client, installation := standIn(t, map[string]string{
		"qstat": `printf '{\n"pbs_server":"h"\n}\n'`,
		"qmgr": `case $2 in
			"") printf 'Server h\n    job_sort_formula = ncpus\n' ;;
			"list resource") printf 'Resource lic\n    flag = q\n' ;;
			"list node"*) printf 'Node n1\n    state = free\n' ;;
			"list hook") printf 'Hook qstream_guard\nHook theirs\n' ;;
			"export hook"*) printf 'import pbs' ;;
			esac`,
	})
	file := filepath.Join(installation.Home, "server_priv", "qstream-replaced.json")
	testenv.Write(t, file, `{"version": 1, "formulas": {"server": "-jobs_running"}}`)
	site, err := Survey(t.Context(), client, installation)
	testenv.Must(t, err)
	testenv.Equal(t, "site", *site, Site{
		Server:    pbs.Object{"job_sort_formula": "ncpus"},
		Resources: pbs.Objects{"lic": {"flag": "q"}},
		Nodes:     pbs.Objects{"n1": {"state": "free"}},
		Hooks:     pbs.Objects{Guard: {}, "theirs": {}},
		Scripts:   map[string]string{Guard: "import pbs"},
		Replaced:  &Replaced{Version: 1, Formulas: map[string]string{"server": "-jobs_running"}},
	})

	for text, want := range map[string]string{`{"version": 2}`: "it has version 2", `{"vers`: "unexpected end"} {
		testenv.Write(t, file, text)
		_, err = Survey(t.Context(), client, installation)
		testenv.Contains(t, fmt.Sprint(err), "earlier settings from "+file, want)
	}
}

func TestApplyGoesOnOnlyAfterAFailureThatHasAnExcuse(t *testing.T) {
	client, _ := standIn(t, map[string]string{"qmgr": `[ "$2" = fine ] || { echo refused >&2; exit 1; }`})
	plan := &Plan{}
	plan.qmgr("optional").Excuse = "It does no harm."
	plan.qmgr("fine")
	plan.qmgr("needed")
	plan.qmgr("never")
	var out strings.Builder
	err := plan.Apply(t.Context(), client, &out)
	testenv.Contains(t, fmt.Sprint(err), "refused", "run setup again")
	testenv.Equal(t, "output", out.String(), "qmgr -c optional\n# It does no harm.\nqmgr -c fine\nqmgr -c needed\n")
}

func TestAJobThatHasStartedOrGoneNeedsNoDefault(t *testing.T) {
	// A job's id is here the status of its qalter: that for an unknown job, a running one, and a refusal.
	client, _ := standIn(t, map[string]string{"qalter": "exit $3"})
	for id, fails := range map[string]bool{"153": false, "167": false, "1": true} {
		settings := []pbs.Setting{{Resource: "jobs_running", Value: 1}}
		plan := &Plan{Steps: []Step{{Command: "qalter", Args: pbs.AlterArguments(id, settings), settings: settings}}}
		testenv.Equal(t, "it fails for "+id, plan.Apply(t.Context(), client, io.Discard) != nil, fails)
	}
}
