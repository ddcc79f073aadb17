package logfile

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// packings each hold records(20, 1, 2). The files were made with bzip2, xz, zstd and pzstd.
func packings(t *testing.T) map[string]string {
	wide := strings.Join(strings.Split(records(20, 1, 2), ""), "\x00")
	packed := map[string]string{
		"gzip":            gzipped(t, records(20, 1)) + gzipped(t, records(20, 2)),
		"UTF-16LE":        "\xff\xfe" + wide + "\x00",
		"UTF-16BE":        "\xfe\xff\x00" + wide,
		"UTF-16, gzipped": gzipped(t, "\xfe\xff\x00"+wide),
	}
	for _, name := range []string{"two-records.bz2", "two-streams.xz", "two-streams.zst", "pzstd.zst"} {
		packed[name] = testenv.Read(t, filepath.Join("testdata", name))
	}
	return packed
}

func TestAPackedLogIsACopyOfThePlainOne(t *testing.T) {
	for name, packed := range packings(t) {
		t.Run(name, func(t *testing.T) {
			lines, err := readAll(t, packed, "-")
			testenv.Must(t, err)
			testenv.Equal(t, "from a stream", lines.text(), records(20, 1, 2))

			dir := folderOf(t, map[string]string{"20261220": records(20, 1), "20261220.z": packed})
			lines, err = readAll(t, "", dir)
			testenv.Must(t, err)
			testenv.Equal(t, "beside a shorter copy", lines.text(), records(20, 1, 2))
		})
	}
}

func TestAnArchiveThatIsCutAnywhereIsDamaged(t *testing.T) {
	for _, name := range []string{"two-records.bz2", "two-records.xz", "pzstd.zst"} {
		whole := testenv.Read(t, filepath.Join("testdata", name))
		for length := longestMagic; length < len(whole); length++ {
			if isBetweenFrames := name == "pzstd.zst" && length == 12; isBetweenFrames {
				continue
			}
			if _, err := readAll(t, whole[:length], "-"); !IsDamaged(err) {
				t.Errorf("%d bytes of %s: %v", length, name, err)
			}
		}
	}
}

// hiccup fails once, as a file server does that is away for a moment.
type hiccup struct{ hasPassed bool }

func (h *hiccup) Read([]byte) (int, error) {
	if h.hasPassed {
		return 0, io.EOF
	}
	h.hasPassed = true
	return 0, syscall.EIO
}

func TestADisksErrorIsNeitherDamageNorOverlooked(t *testing.T) {
	for name, packed := range packings(t) {
		for at := range len(packed) {
			disk := io.MultiReader(strings.NewReader(packed[:at]), &hiccup{}, strings.NewReader(packed[at:]))
			text, err := unpack(t.Context(), buffered(t.Context(), disk, headBytes))
			if err == nil {
				_, err = io.Copy(io.Discard, text)
			}
			if !errors.Is(err, syscall.EIO) || IsDamaged(err) {
				t.Errorf("at byte %d of %s: %v", at, name, err)
			}
		}
	}
}

func TestARepairThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	whole := gzipped(t, records(20, 1))
	path := testenv.Write(t, filepath.Join(t.TempDir(), "20261220.gz"), whole[:2]+"\x00"+whole[3:])
	folder := &Folder{Path: filepath.Dir(path)}
	testenv.Contains(t, fmt.Sprint(list(t, folder).Unreadable), "damaged")
	before, err := os.Stat(path)
	testenv.Must(t, err)

	testenv.Eventually(t, "the whole copy", func() bool { // a file system's clock may be coarse
		testenv.Write(t, path, whole)
		testenv.Must(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
		return logNames(list(t, folder)) == "20261220.gz"
	})
}

func tarred(t *testing.T, format tar.Format, text string) string {
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	testenv.Must(t, writer.WriteHeader(&tar.Header{Name: "20261219", Size: int64(len(text)), Format: format}))
	_, err := io.WriteString(writer, text)
	testenv.Must(t, errors.Join(err, writer.Close()))
	return archive.String()
}

func TestAFormThatIsNotReadIsAFailureWithItsRemedy(t *testing.T) {
	text := records(19, 1, 2)
	wide := strings.Join(strings.Split(text, ""), "\x00")
	for name, c := range map[string]struct{ content, complaint string }{
		"old.tar":      {tarred(t, tar.FormatUSTAR, text), "tar -xf"},
		"old.tgz":      {gzipped(t, tarred(t, tar.FormatGNU, text)), "tar -xf"},
		"20261219.tgz": {gzipped(t, tarred(t, tar.FormatPAX, text)), "tar -xf"},
		"old.zip":      {"PK\x03\x04", "unpack it"},
		"20261219":     {strings.ReplaceAll(text, "\n", "\r"), "CR alone"},
		"20261219.txt": {strings.ReplaceAll(text, "\n", "\r") + "\n", "CR alone"},
		"little.log":   {wide + "\x00", "iconv -f UTF-16LE"},
		"big.log":      {"\x00" + wide, "iconv -f UTF-16BE"},
	} {
		dir := folderOf(t, map[string]string{name: c.content, "20261220": records(20, 3)})
		for path, want := range map[string]string{dir: records(20, 3), filepath.Join(dir, name): "", "-": ""} {
			lines, err := readAll(t, c.content, path)
			testenv.Equal(t, "text", lines.text(), want)
			testenv.Contains(t, fmt.Sprint(err), c.complaint)
		}
	}
}

func TestACRInAUsersTextLeavesTheLogReadable(t *testing.T) {
	text := strings.Replace(records(20, 1, 2, 3), "\n", "\r", 1)
	path := testenv.Write(t, filepath.Join(t.TempDir(), "20261220"), text)
	for _, path := range []string{path, "-"} {
		lines, err := readAll(t, text, path)
		testenv.Must(t, err)
		testenv.Equal(t, "text", lines.text(), text)
	}
}
