package logfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func openLog(t *testing.T, text string) (h *Handle, path string) {
	t.Helper()
	path = testenv.Write(t, filepath.Join(t.TempDir(), "20261220"), text)
	h, err := list(t, &Folder{Path: path}).Logs[0].Copies[0].Open()
	testenv.Must(t, err)
	t.Cleanup(h.Close)
	return h, path
}

func TestAHandleFollowsItsFileThroughARename(t *testing.T) {
	h, path := openLog(t, records(20, 1))
	testenv.Must(t, os.Rename(path, path+".old"))
	appendTo(t, path+".old", records(20, 2)+"12/20")

	var lines gathered
	tail, err := h.Lines(t.Context(), 42, lines.add)
	testenv.Must(t, err)
	testenv.Equal(t, "lines", lines.text(), records(20, 2))
	testenv.Equal(t, "tail", string(tail.Text), "12/20")
	testenv.Equal(t, "its offset", tail.Offset, 84)
}

func TestAFileThatWasWrittenAgainIsNotReadAtTheOldOffset(t *testing.T) {
	for name, texts := range map[string][2]string{
		"plain":   {records(20, 1), records(20, 2, 3)},
		"archive": {gzipped(t, records(20, 1)), gzipped(t, records(20, 1, 2))},
	} {
		h, path := openLog(t, texts[0])
		testenv.Write(t, path, texts[1])
		if _, err := h.Lines(t.Context(), 42, new(gathered).add); !errors.Is(err, ErrReplaced) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNULsMayPassOnlyInAPlainFileThatIsBeingWritten(t *testing.T) {
	archive, _ := openLog(t, bzipped(t))
	testenv.Equal(t, "in an archive", archive.MayHavePassingNULs(), false)
	plain, _ := openLog(t, records(20, 1))
	testenv.Equal(t, "in a new file", plain.MayHavePassingNULs(), true)
	plain.Modified = time.Now().Add(-time.Hour)
	testenv.Equal(t, "in an old one", plain.MayHavePassingNULs(), false)
}

// countdown is a context that ends when it has been asked some times, which puts a stop in the middle of some work.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left == 0 {
		return context.Canceled
	}
	c.left--
	return nil
}

func TestAStopIsNoticedWhereNoLineComes(t *testing.T) {
	endless := records(20, 1) + strings.Repeat("\x00", 4<<20)
	// nuls.bz2 holds the same text. From its end on, an archive is tested and not read.
	for name, c := range map[string]struct {
		text   string
		offset int64
	}{
		"within a long line":         {endless, 42},
		"while an archive is tested": {gzipped(t, endless), int64(len(endless))},
		"in a very small archive":    {testenv.Read(t, "testdata/nuls.bz2"), int64(len(endless))},
	} {
		h, _ := openLog(t, c.text)
		_, err := h.Lines(&countdown{t.Context(), 10}, c.offset, new(gathered).add)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
