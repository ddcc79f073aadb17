package logfile

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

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

			lines, err = readAll(t, "", folderOf(t, map[string]string{"20261220": records(20, 1), "20261220.z": packed}))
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

func TestADisksErrorIsNotDamage(t *testing.T) {
	for name, packed := range packings(t) {
		failing := io.MultiReader(strings.NewReader(packed[:40]), iotest.ErrReader(syscall.EIO))
		text, err := unpack(t.Context(), bufio.NewReader(failing))
		if err == nil {
			_, err = io.Copy(io.Discard, text)
		}
		if !errors.Is(err, syscall.EIO) || IsDamaged(err) {
			t.Errorf("%s: %v", name, err)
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
	for name, c := range map[string]struct{ content, complaint string }{
		"old.tar":      {tarred(t, tar.FormatUSTAR, text), "tar -xf"},
		"old.tgz":      {gzipped(t, tarred(t, tar.FormatGNU, text)), "tar -xf"},
		"20261219.tgz": {gzipped(t, tarred(t, tar.FormatPAX, text)), "tar -xf"},
		"old.zip":      {"PK\x03\x04", "unpack it"},
		"20261219":     {strings.ReplaceAll(text, "\n", "\r"), "CR alone"},
	} {
		dir := folderOf(t, map[string]string{name: c.content, "20261220": records(20, 3)})
		for path, want := range map[string]string{dir: records(20, 3), filepath.Join(dir, name): "", "-": ""} {
			lines, err := readAll(t, c.content, path)
			testenv.Equal(t, "text", lines.text(), want)
			testenv.Contains(t, fmt.Sprint(err), c.complaint)
		}
	}
}
