package table

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestNamesGoLeftAndFiguresRight(t *testing.T) {
	got := Align([][]string{{"name", "n", "cost"}, {"é", "100", "1"}}, 1)
	testenv.Equal(t, "the table", got, "name    n  cost\né     100     1\n")
}

func TestTextStaysText(t *testing.T) {
	testenv.Equal(t, "in CSV", TextCells("=1", " +1", "\tx", "a=b"), []string{"'=1", "' +1", "'\tx", "a=b"})
	testenv.Equal(t, "on a terminal", PrintableCells("a b", "\x1b[2J"), []string{"a b", `"\x1b[2J"`})
}
