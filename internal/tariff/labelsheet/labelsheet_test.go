package labelsheet

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func load(t *testing.T, text string) (*tariff.Label, error) {
	file := testenv.Write(t, filepath.Join(t.TempDir(), "people.csv"), text)
	return Load(tariff.LabelSheet{Name: "cost_centre", Field: "user", File: file})
}

func labelOf(label *tariff.Label, user string, month time.Month) string {
	run := &job.Run{Start: time.Date(2026, month, 1, 0, 0, 0, 0, time.UTC).Unix()}
	run.Attrs = job.Attrs{{Key: "user", Value: user}}
	return label.Of(run)
}

func TestASheetAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"clean": "user,cost_centre,effective_from\nada,007 Génie,\nada,R&D,2026-06-01\nada,,2026-09-01\n",
		"in Germany": "\ufeffWer zahlt;;\r\nUser;Cost Centre;Effective From\r\n" +
			"Ada;007 Génie;\r\nada;R&D;1.6.2026\r\nAda;-;1.9.2026\r\n",
		"pasted": "name\tuser\tcost-centre\teffective_from\nA\t ada\tn/a\t1 Sep 2026\n" +
			"A\tada\tR&D\t2026/6/1\n\t\t\nA\tada\t007\u00a0Ge\u0301nie \t\n",
	} {
		label, err := load(t, text)
		testenv.Must(t, err)
		got := []string{
			labelOf(label, "ada", 5), labelOf(label, "ada", 6), labelOf(label, "ada", 9), labelOf(label, "bob", 6),
		}
		testenv.Equal(t, name, got, []string{"007 Génie", "R&D", job.NoLabel, job.NoLabel})
	}
}

func TestNamesThatDifferInCaseAloneCannotHaveTwoValues(t *testing.T) {
	_, err := load(t, "user,cost_centre\nada,1\nAda,2\n")
	testenv.Contains(t, fmt.Sprint(err), `line 3: "Ada" has "1" on line 2`)
}

func TestADoubtfulSheetIsRefusedWithItsLine(t *testing.T) {
	const header = "user,cost_centre"
	for text, want := range map[string]string{
		"ada,1\n":                                   "no row names the columns user and cost_centre",
		header + "\n":                               "no rows below the header",
		header + "\nada,1\nada,2\n":                 `line 3: "ada" has "1" on line 2`,
		header + "\nada,Art\nbob,art\n":             `line 3: "art" is written "Art" on line 2`,
		header + "\nada,Art, fine\n":                "line 2: the row has 3 cells",
		header + "\n,Art\n":                         "line 2: the row has no user",
		header + "\nada bob,Art\n":                  `line 2: "ada bob" is not one user's name`,
		header + "\nada,G\xe9nie\n":                 "line 2: the text is not UTF-8",
		header + "\nada,\"Art\nbob,Law\"\n":         "line 2: a cell goes on in the next line",
		header + ",effective_from\nada,1,1/2/26\n":  "line 2: effective_from:",
		header + ",effective_form\nada,1,2026-1-2":  `line 1: the column "effective_form" would be ignored`,
		header + ",since\nada,1,2026-1-2\n":         `line 1: the column "since" would be ignored`,
		header + ",valid until\nada,1,2026-01-02\n": `line 1: the column "valid until" would be ignored`,
		header + ",format_version\nada,1,2\n":       "upgrade qstream",
	} {
		_, err := load(t, text)
		testenv.Contains(t, fmt.Sprint(err), "labels.cost_centre", "people.csv", want)
	}
}
