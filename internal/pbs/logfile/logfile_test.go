package logfile

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

var quiet = slog.New(slog.DiscardHandler)

// bzipped is records(20, 1, 2).
func bzipped(t *testing.T) string { return testenv.Read(t, "testdata/two-records.bz2") }

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		testenv.Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	testenv.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	testenv.Must(t, err)
}

// gathered are copies of the lines that were visited.
type gathered []wire.Line

func (g *gathered) add(line *wire.Line) error {
	kept := *line
	kept.Text = bytes.Clone(line.Text)
	*g = append(*g, kept)
	return nil
}

// text puts the lines together again.
func (g *gathered) text() string {
	var text strings.Builder
	for _, line := range *g {
		text.Write(line.Text)
		if line.Kind != wire.KindTail {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func readAll(t *testing.T, stdin string, paths ...string) (gathered, error) {
	var lines gathered
	_, err := Read(t.Context(), quiet, paths, strings.NewReader(stdin), lines.add)
	return lines, err
}

func list(t *testing.T, folder *Folder) *Listing {
	t.Helper()
	listing, err := folder.List(t.Context())
	testenv.Must(t, err)
	return listing
}

// logNames has the copies of one log joined by "=".
func logNames(listing *Listing) string {
	var logs []string
	for _, log := range listing.Logs {
		var names []string
		for _, file := range log.Copies {
			names = append(names, file.Name())
		}
		logs = append(logs, strings.Join(names, "="))
	}
	return strings.Join(logs, " ")
}

var (
	records = testenv.Records
	gzipped = testenv.Gzipped
)
