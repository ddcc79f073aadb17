package logfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAConcatenationBesideItsDaysGivesEachLineOnceAndInOrder(t *testing.T) {
	first, second, third := records(20, 1, 2), records(21, 3)+"of two lines\n"+records(21, 4), records(22, 5, 6)
	all := first + second + third
	type files = map[string]string
	for name, c := range map[string]struct {
		concatenation string
		beside        files
	}{
		"all days":             {all, files{"20261220": first, "20261221": second, "20261222.gz": gzipped(t, third)}},
		"the first day":        {all, files{"20261220": first}},
		"the middle day":       {all, files{"20261221": second}},
		"a day that is cut":    {all, files{"20261221": second[:50], "20261222": third}},
		"a day that has grown": {all[:len(all)-5], files{"20261222": third}},
		"a day that it lacks":  {first + third, files{"20261221": second, "20261222": third}},
		"only a day it lacks":  {first + third, files{"20261221": second}},
		"the newest day first": {third + second + first, files{"20261220": first, "20261221": second}},
		"another of its kind":  {all, files{"later": second + third}},
	} {
		for file, text := range map[string]string{
			"all.log":           c.concatenation,
			"20261220-20261222": c.concatenation,
			"2026-12.gz":        gzipped(t, c.concatenation),
		} {
			t.Run(name+" and "+file, func(t *testing.T) {
				dir := folderOf(t, c.beside)
				testenv.Write(t, filepath.Join(dir, file), text)
				each, err := filepath.Glob(filepath.Join(dir, "*"))
				testenv.Must(t, err)
				for _, paths := range [][]string{{dir}, each} {
					var lines gathered
					passed, err := Read(t.Context(), quiet, paths, nil, lines.add)
					testenv.Must(t, err)
					testenv.Equal(t, "text", lines.text(), all)
					testenv.Equal(t, "skipped", passed.Skipped, nil)
				}
			})
		}
	}
}

func TestAChoiceOfLinesFromSeveralDaysIsNoConcatenation(t *testing.T) {
	listing := list(t, &Folder{Path: folderOf(t, map[string]string{
		"20261220": records(20, 1, 2),
		"grep.txt": records(20, 1) + records(21, 3, 4),
	})})
	testenv.Equal(t, "logs", logNames(listing), "20261220")
}

func TestACutConcatenationIsReadAsFarAsItGoes(t *testing.T) {
	cut, _, _ := strings.Cut(gzipped(t, records(20, 1)+records(21, 2, 3, 4)), ";4.h")
	lines, err := readAll(t, "", folderOf(t, map[string]string{"20261220-21.gz": cut, "20261221": records(21, 2)}))
	testenv.Equal(t, "text", lines.text(), records(20, 1)+records(21, 2, 3))
	testenv.Equal(t, "is damaged", IsDamaged(err), true)
}
