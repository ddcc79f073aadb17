package sheet

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

var people = Columns{Required: []string{"user", "cost_centre"}, Optional: []string{"effective_from"}}

func TestTheBodyHasOnlyTheRowsThatSaySomething(t *testing.T) {
	const text = "Who pays;;\n\nNote;User;Cost-Centre\n" +
		";ada; 0042 \n# left;\n;#bob;1\nlone note;;\nNote;user;cost centre\n;user;7\n"
	s, err := Read([]byte(text), people)
	testenv.Must(t, err)
	var rows []string
	for _, row := range s.Body() {
		rows = append(rows, fmt.Sprint(row.Line, s.Cell(row, "user"), "=", s.Cell(row, "cost_centre")))
	}
	testenv.Equal(t, "rows", rows, []string{"4ada=0042", "9user=7"})
	testenv.Equal(t, "ignored", s.Ignored(), []string{"Note"})
}

func TestWhatIsNoTableIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"ada,1\n":                        "no row names the columns user and cost_centre",
		"user,cost_centre,User\n":        "line 1: there are two columns called user",
		"user,cost_centre\nada,\"1\nb,2": "put double quotes round that cell",
	} {
		_, err := Read([]byte(text), people)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestASheetIsWrittenAsItWasRead(t *testing.T) {
	s, err := Read([]byte("\ufeffTitle\r\nuser\tcost_centre\r\nada\t1\r\n"), people)
	testenv.Must(t, err)
	row := s.AddRow()
	s.Set(row, "user", "bob")
	s.Set(row, "effective_from", "2026-01-01")
	written, err := s.Encode()
	testenv.Must(t, err)
	const want = "\ufeffTitle\r\nuser\tcost_centre\teffective_from\r\nada\t1\r\nbob\t\t2026-01-01\r\n"
	testenv.Equal(t, "the file", string(written), want)
}
