package logfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
)

func TestEachLineIsReadOnceInTheOrderOfTheLog(t *testing.T) {
	for name, c := range map[string]struct {
		files       map[string]string
		stdin, want string
	}{
		"first lines decide the order, and not names": {
			files: map[string]string{"a": records(22, 3), "b": records(21, 2)},
			stdin: records(20, 1),
			want:  records(20, 1) + records(21, 2) + records(22, 3),
		},
		"archives are known by their content": {
			files: map[string]string{"20261220": bzipped(t), "20261221.bz2": gzipped(t, records(21, 3))},
			stdin: gzipped(t, records(22, 4)),
			want:  records(20, 1, 2) + records(21, 3) + records(22, 4),
		},
		"copies of different lengths": {
			files: map[string]string{"20261220": records(20, 1), "20261220.gz": gzipped(t, records(20, 1, 2, 3))},
			stdin: records(20, 1, 2, 3, 4),
			want:  records(20, 1, 2, 3, 4),
		},
		"a tail comes before the next log": {
			files: map[string]string{"20261220": records(20, 1) + "12/20", "20261221": records(21, 2)},
			want:  records(20, 1) + "12/20" + records(21, 2),
		},
		"a tail gives way to a copy that has the whole line": {
			files: map[string]string{"20261220": records(20, 1) + "12/20", "20261220.bz2": bzipped(t)},
			want:  records(20, 1, 2),
		},
		"the longer of two tails": {
			files: map[string]string{"20261220": records(20, 1) + "12/20"},
			stdin: records(20, 1) + "12/20/2026",
			want:  records(20, 1) + "12/20/2026",
		},
		"a stream of one unfinished line": {stdin: "12/20", want: "12/20"},
		"nothing at all":                  {files: map[string]string{"20261220": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderOf(t, c.files)
			lines, err := readAll(t, c.stdin, dir, "-", dir, "-")
			testenv.Must(t, err)
			testenv.Equal(t, "text", lines.text(), c.want)
		})
	}
}

// The id is the one in the positions that the first release stored for this log.
func TestARecordedLogKeepsItsIDAndOffsetsHoweverItComes(t *testing.T) {
	const id = "20261225T173515-65cb7e512944fd16"
	path := testenv.Testdata("openpbs", "lifecycle", "20261225")
	text := testenv.Read(t, path)
	archive := testenv.Write(t, filepath.Join(t.TempDir(), "old.gz"), gzipped(t, text))
	for source, name := range map[string]string{path: "20261225", archive: "old.gz", "-": "stdin"} {
		var want gathered
		at := job.Position{File: id, Name: name}
		for line := range strings.Lines(text) {
			bare := []byte(line[:len(line)-1])
			want = append(want, wire.Line{Position: at, Kind: wire.KindLine, Text: bare, Length: int64(len(bare))})
			at.Offset += int64(len(line))
		}
		lines, err := readAll(t, text, source)
		testenv.Must(t, err)
		testenv.Equal(t, name, lines, want)
	}
}

func TestALineBeyondTheLimitIsCutToASample(t *testing.T) {
	const limit = accounting.MaxRecordBytes
	text := records(20, 1) + strings.Repeat("a", limit) + "\n" + strings.Repeat("b", limit+1) + "\n" + records(20, 2)
	lines, err := readAll(t, "", folderOf(t, map[string]string{"20261220": text}))
	testenv.Must(t, err)
	var got []string
	for _, line := range lines {
		got = append(got, fmt.Sprint(line.Kind, " ", line.Offset, line.Length, len(line.Text)))
	}
	testenv.Equal(t, "kind, offset, length and bytes kept", got, []string{
		"line 0 41 41",
		fmt.Sprint("line ", 42, limit, limit),
		fmt.Sprint("oversize ", 42+limit+1, limit+1, 1024),
		fmt.Sprint("line ", 42+2*limit+3, 41, 41),
	})
}

func TestADamagedArchiveIsAnErrorAfterTheOtherLogs(t *testing.T) {
	whole := gzipped(t, records(20, 1, 2, 3))
	cut, _, _ := strings.Cut(whole, ";3.h")
	for name, c := range map[string]struct{ archive, want, complaint string }{
		"a cut one is read as far as it goes": {cut, records(20, 1, 2), "damaged"},
		"so is one that runs on":              {whole + "no more gzip here", records(20, 1, 2, 3), "damaged"},
		"a corrupt one gives no line":         {strings.Replace(whole, ";3.h", ";4.h", 1), "", "damaged"},
		"another format is named":             {"\x04\x22\x4d\x18", "", "compressed with lz4"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderOf(t, map[string]string{"20261220.gz": c.archive, "20261221": records(21, 5)})
			lines, err := readAll(t, "", dir)
			testenv.Equal(t, "text", lines.text(), c.want+records(21, 5))
			testenv.Contains(t, fmt.Sprint(err), "20261220.gz", c.complaint)
		})
	}
}

func TestAPathWithoutLogsIsAnErrorBeforeAnyLine(t *testing.T) {
	notes := folderOf(t, map[string]string{"README": "notes\n"})
	for path, complaint := range map[string]string{
		filepath.Join(notes, "missing"): "missing: no such file or directory; name the folder",
		notes:                           "holds files, but no accounting log (README: it does not begin",
	} {
		lines, err := readAll(t, records(20, 1), "-", path)
		testenv.Equal(t, "lines", len(lines), 0)
		testenv.Contains(t, fmt.Sprint(err), complaint)
	}
}

func TestAStrayIsNamedAndReadOnlyIfAskedFor(t *testing.T) {
	dir := folderOf(t, map[string]string{"README": "notes\n", "20261220": records(20, 1)})
	var said bytes.Buffer
	var lines gathered
	passed, err := Read(t.Context(), slog.New(slog.NewTextHandler(&said, nil)), []string{dir}, nil, lines.add)
	testenv.Must(t, err)
	testenv.Equal(t, "skipped", passed.Skipped, []Finding{{filepath.Join(dir, "README"), errNoRecord}})
	testenv.Equal(t, "the folder", lines.text(), records(20, 1))
	testenv.Contains(t, said.String(), "not read as a log", "README")

	lines, err = readAll(t, "", filepath.Join(dir, "README"))
	testenv.Must(t, err)
	testenv.Equal(t, "the file", lines.text(), "notes\n")
}

func TestAStreamsFailureIsReported(t *testing.T) {
	failure := errors.New("the line went dead")
	for _, text := range []string{"", records(20, 1, 2)} {
		var lines gathered
		stdin := io.MultiReader(strings.NewReader(text), iotest.ErrReader(failure))
		_, err := Read(t.Context(), quiet, []string{"-"}, stdin, lines.add)
		testenv.Equal(t, "text", lines.text(), text)
		testenv.Equal(t, "error", fmt.Sprint(err), "stdin: the line went dead")
	}
}

func TestALackOfRightsComesWithItsRemedy(t *testing.T) {
	err := explain("/logs/20261220", &fs.PathError{Op: "open", Path: "/logs/20261220", Err: syscall.EACCES})
	testenv.Contains(t, err.Error(), "/logs/20261220: permission denied", "CAP_DAC_READ_SEARCH")
}

func TestReadingEndsAtTheVisitorsErrorOrAStop(t *testing.T) {
	dir := folderOf(t, map[string]string{"20261220": records(20, 1, 2), "20261221": records(21, 3)})
	for _, want := range []error{io.ErrShortWrite, context.Canceled} {
		ctx, stop := context.WithCancel(t.Context())
		visits := 0
		_, err := Read(ctx, quiet, []string{dir}, nil, func(*wire.Line) error {
			visits++
			if errors.Is(want, context.Canceled) {
				stop()
				return nil
			}
			return want
		})
		stop()
		testenv.Equal(t, "error", err, want)
		testenv.Equal(t, "visits", visits, 1)
	}
}

// silence blocks until the test ends. It calls stop once it is waited for.
type silence struct {
	t    *testing.T
	stop func()
}

func (s silence) Read([]byte) (int, error) {
	s.stop()
	<-s.t.Context().Done()
	return 0, io.EOF
}

// expectStop fails unless the reading of a path ends with the error of a stop.
func expectStop(ctx context.Context, t *testing.T, path string, stdin io.Reader) {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := Read(ctx, quiet, []string{path}, stdin, new(gathered).add)
		ended <- err
	}()
	testenv.Eventually(t, "the reading to end", func() bool { return len(ended) > 0 })
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the reading ended with %v", err)
	}
}

func TestAStopEndsTheWaitForStandardInput(t *testing.T) {
	for _, before := range []string{"", records(20, 1) + "12/20"} {
		ctx, stop := context.WithCancel(t.Context())
		stdin := io.MultiReader(strings.NewReader(before), silence{t, stop})
		expectStop(ctx, t, "-", stdin)
	}
}

func TestANamedPipeIsReadAndAStopEndsTheWaitForItsWriter(t *testing.T) {
	pipes := []string{filepath.Join(t.TempDir(), "written"), filepath.Join(t.TempDir(), "forsaken")}
	for _, pipe := range pipes {
		testenv.Must(t, syscall.Mkfifo(pipe, 0o600))
	}
	written := make(chan error)
	go func() { written <- os.WriteFile(pipes[0], []byte(records(20, 1, 2)), 0) }()
	lines, err := readAll(t, "", pipes[0])
	testenv.Must(t, errors.Join(err, <-written))
	testenv.Equal(t, "text", lines.text(), records(20, 1, 2))

	ctx, stop := context.WithCancel(t.Context())
	stop()
	expectStop(ctx, t, pipes[1], nil)
}

func TestALineCostsNoAllocation(t *testing.T) {
	const lines = 10_000
	text := strings.Repeat(records(20, 1), lines)
	for _, path := range []string{"-", folderOf(t, map[string]string{"20261220": text})} {
		allocations := testing.AllocsPerRun(1, func() {
			discard := func(*wire.Line) error { return nil }
			_, err := Read(t.Context(), quiet, []string{path}, strings.NewReader(text), discard)
			testenv.Must(t, err)
		})
		if allocations > lines/20 {
			t.Errorf("%v allocations for %d lines of %s", allocations, lines, path)
		}
	}
}
