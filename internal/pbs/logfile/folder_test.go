package logfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestWhatIsTakenForALog(t *testing.T) {
	for name, c := range map[string]struct{ file, text, logs, ignored string }{
		"a dated copy":       {"20261220.bak", records(20, 1), "20261220=20261220.bak", ""},
		"an archive":         {"20261220.gz", bzipped(t), "20261220=20261220.gz", ""},
		"another day's log":  {"saved", records(19, 7), "saved 20261220", ""},
		"a second log":       {"20261220.1", "12/20/2026 11:00:00;D;7.h;x\n", "20261220 20261220.1", ""},
		"an earlier log":     {"saved", "12/20/2026 09:00:00;D;7.h;x\n", "saved 20261220", ""},
		"a damaged start":    {"20261221.old", "damaged\n" + records(21, 7), "20261220 20261221.old", ""},
		"a start of NULs":    {"20261221.old", strings.Repeat("\x00", 5000) + "\n", "20261220 20261221.old", ""},
		"the server's name":  {"20261221", "damaged\n", "20261220 20261221", ""},
		"an empty file":      {"20261221", "", "20261220", ""},
		"an undated copy":    {".20261220.tmp", records(20, 1), "20261220", "it begins as 20261220 does"},
		"an undated excerpt": {"grep.txt", records(20, 2), "20261220", "20261220 covers that day"},
		"a dated excerpt":    {"20261220.tail", records(20, 2), "20261220", "it is an excerpt of 20261220"},
		"notes":              {"README", "notes\n" + records(19, 7), "20261220", "does not begin with an accounting"},
		"a checksum":         {"20261220.md5", "d41d8cd9\n", "20261220", "does not begin with an accounting"},
		"a folder":           {"old/20261219", records(19, 7), "20261220", "it is a folder"},
		"a damaged archive":  {"notes.gz", "\x1f\x8b", "20261220", "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderOf(t, map[string]string{"20261220": records(20, 1, 2), c.file: c.text})
			listing := list(t, &Folder{Path: dir})
			testenv.Equal(t, "logs", logNames(listing), c.logs)
			testenv.Equal(t, "unreadable", listing.Unreadable, nil)
			testenv.Equal(t, "is ignored", len(listing.Ignored) > 0, c.ignored != "")
			testenv.Contains(t, fmt.Sprint(listing.Ignored), c.ignored)
		})
	}
}

func TestFoldersOfYearsAndMonthsAreEnteredAndFollowed(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"2026/12/20261217":       records(17, 1),
		"2026/Dec/20261218.gz":   gzipped(t, records(18, 2)),
		"2026-12/20261219":       records(19, 3),
		"2026/12/20/log":         records(20, 4),
		"2026/12/README":         "notes\n",
		"2026/cluster2/20261216": records(16, 5),
		"20261217":               records(17, 1),
	})
	folder := &Folder{Path: dir}
	listing := list(t, folder)
	testenv.Equal(t, "logs", logNames(listing), "20261217=20261217 20261218.gz 20261219 log")
	ignored := []Finding{{"2026/12/README", errNoRecord}, {"2026/cluster2", errFolder}}
	testenv.Equal(t, "ignored", listing.Ignored, ignored)

	testenv.Write(t, filepath.Join(dir, "2026/12/20261221"), records(21, 6))
	testenv.Must(t, os.Chtimes(filepath.Join(dir, "2026/12"), time.Time{}, time.Unix(1e9, 0))) // clocks are coarse
	testenv.Contains(t, logNames(list(t, folder)), "log 20261221")
}

func TestAFolderThatHoldsItselfHasAnEnd(t *testing.T) {
	dir := folderOf(t, map[string]string{"20261220": records(20, 1)})
	testenv.Must(t, os.Symlink(".", filepath.Join(dir, "2026")))
	lines, err := readAll(t, "", dir)
	testenv.Must(t, err)
	testenv.Equal(t, "text", lines.text(), records(20, 1))
}

func TestAFileThatMayBeALogAndCannotBeReadIsMissed(t *testing.T) {
	for _, files := range []map[string]string{
		{"20261219.zip": "PK\x03\x04", "20261220": records(20, 1)},
		{"logs.zip": "PK\x03\x04", "20261220": records(20, 1)},
		{"logs.zip": "PK\x03\x04"},
	} {
		listing := list(t, &Folder{Path: folderOf(t, files)})
		testenv.Contains(t, fmt.Sprint(listing.Unreadable), "compressed with zip")
	}
}

// The digests were made with sha256sum.
func TestIDsAndFingerprintsKeepTheirStoredForm(t *testing.T) {
	testenv.Equal(t, "a dated file", idOf("20261221", []byte("damaged")), "20261221T000000-41f0c27c00e8018f")
	testenv.Equal(t, "another", idOf("saved", []byte("\x00damaged\r")), "00000000T000000-41f0c27c00e8018f")
	listing := list(t, &Folder{Path: "testdata/two-records.bz2"})
	testenv.Equal(t, "an archive", listing.Logs[0].Copies[0].Archive, "93-929b41a6129cd3db")
}

func TestAFolderUsesWhatItsReaderKnows(t *testing.T) {
	listing := list(t, &Folder{
		Path: folderOf(t, map[string]string{
			"20261201": records(1, 1),
			"20261220": records(20, 1),
			"renamed":  "12/20/2026 11:00:00;D;7.h;x\n",
			"read.gz":  "\x1f\x8b and no more of an archive",
		}),
		Skip:   func(name string) bool { return name == "20261201" },
		Known:  func(job.FileID) bool { return true },
		Recall: func(string) job.FileID { return "20261202T100000-0" },
	})
	testenv.Equal(t, "logs", logNames(listing), "read.gz 20261220 renamed")
}

func TestAListingFollowsTheFolder(t *testing.T) {
	dir := folderOf(t, map[string]string{"20261220": "12/20"})
	path := filepath.Join(dir, "20261220")
	folder := &Folder{Path: dir}
	testenv.Equal(t, "unfinished", list(t, folder).Logs[0].Copies[0].Unfinished, true)

	appendTo(t, path, strings.TrimPrefix(records(20, 1), "12/20"))
	log := list(t, folder).Logs[0]
	testenv.Equal(t, "the stamp of the whole line", log.ID.Stamp(), "20261220T100000")
	testenv.Equal(t, "unfinished", log.Copies[0].Unfinished, false)

	appendTo(t, path, records(20, 2))
	testenv.Equal(t, "size", list(t, folder).Logs[0].Copies[0].Size, 84)

	testenv.Must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	testenv.Write(t, filepath.Join(dir, "20261221"), records(21, 3))
	folder.Invalidate()
	testenv.Equal(t, "with a new log", logNames(list(t, folder)), "20261220 20261221")

	testenv.Must(t, os.Remove(path))
	testenv.Equal(t, "without the old one", logNames(list(t, folder)), "20261221")
}

func TestAChangeThatLeavesTheFoldersTimeIsFoundWithinSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := folderOf(t, map[string]string{"20261220": records(20, 1)})
		coarse := time.Unix(1e9, 0)
		testenv.Must(t, os.Chtimes(dir, coarse, coarse))
		folder := &Folder{Path: dir}
		list(t, folder)

		testenv.Must(t, os.Rename(filepath.Join(dir, "20261220"), filepath.Join(dir, "20261220.old")))
		testenv.Must(t, os.Chtimes(dir, coarse, coarse))
		testenv.Equal(t, "the old name goes at once", logNames(list(t, folder)), "")
		testenv.Equal(t, "and the new one comes next", logNames(list(t, folder)), "20261220.old")

		coarse = coarse.Add(time.Second)
		testenv.Must(t, os.Chtimes(dir, coarse, coarse))
		list(t, folder)
		testenv.Write(t, filepath.Join(dir, "20261221"), records(21, 2))
		testenv.Must(t, os.Chtimes(dir, coarse, coarse))
		time.Sleep(3 * time.Second)
		testenv.Equal(t, "a new log", logNames(list(t, folder)), "20261220.old 20261221")
	})
}

func TestAFirstLineWithNULsIsGivenTimeToPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		holed := strings.Replace(records(20, 1), "10:00", "\x00\x00\x00\x00\x00", 1)
		dir := folderOf(t, map[string]string{"20261220": holed, "20261221": "lasting \x00\n"})
		time.AfterFunc(time.Second, func() { testenv.Write(t, filepath.Join(dir, "20261220"), records(20, 1)) })
		logs := list(t, &Folder{Path: filepath.Join(dir, "20261220"), NULTimeout: time.Minute}).Logs
		testenv.Equal(t, "passing", logs[0].ID.Stamp(), "20261220T100000")
		logs = list(t, &Folder{Path: filepath.Join(dir, "20261221"), NULTimeout: time.Minute}).Logs
		testenv.Equal(t, "lasting", logs[0].ID.Stamp(), "20261221T000000")
	})
}

func TestAListingThatIsStoppedLeavesNoTrace(t *testing.T) {
	folder := &Folder{Path: folderOf(t, map[string]string{"20261220.bz2": bzipped(t)})}
	if _, err := folder.List(&countdown{t.Context(), 1}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the listing ended with %v", err)
	}
	testenv.Equal(t, "logs", logNames(list(t, folder)), "20261220.bz2")
}
