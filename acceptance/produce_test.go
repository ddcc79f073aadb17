package acceptance_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheProducerCopesWithWhatHappensToLogs(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	raw := s.follow("raw")
	want := ""
	lines := 0
	line := func(day int) string {
		lines++
		return fmt.Sprintf("12/%02d/2026 10:00:00;D;%d.h;requestor=ada@h\n", day, lines)
	}
	expect := func(what, text string) {
		t.Helper()
		want += text
		testenv.Eventually(t, what, func() bool { return len(raw.String()) >= len(want) })
		if raw.String() != want {
			t.Fatalf("after %s the raw topic has\n%q, not\n%q", what, raw, want)
		}
	}
	add := func(what string, day int) {
		t.Helper()
		text := line(day)
		s.appendLog(fmt.Sprint("202612", day), text)
		expect(what, text)
	}
	shell := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = s.logs
		testenv.Must(t, cmd.Run())
	}

	producer := s.start("produce")
	producer.awaitSaying("following")
	add("a folder that came late", 20)

	whole, half := line(20), line(20)
	s.appendLog("20261220", whole+half[:30])
	expect("a half-written line", whole)
	s.appendLog("20261220", half[30:])
	expect("its rest", half)

	add("midnight", 21)
	shell("cp 20261221 .20261221.tmp; mv .20261221.tmp 20261221")
	add("rsync", 21)
	shell("gzip 20261220; echo notes >README; tail -n 1 20261221 >excerpt.txt; mkdir old; mkfifo pipe")
	add("compression and strays", 21)

	passing := line(21)
	size := int64(len(testenv.Read(t, filepath.Join(s.logs, "20261221"))))
	file, err := os.OpenFile(filepath.Join(s.logs, "20261221"), os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer file.Close()
	for _, from := range []int{20, 0} { // the hole reads as NULs until it is filled, as on NFS
		_, err = file.WriteAt([]byte(passing[from:]), size+int64(from))
		testenv.Must(t, err)
	}
	expect("passing NULs", passing)
	lasting := "\x00\x00\x00" + line(21)
	s.appendLog("20261221", lasting)
	expect("lasting NULs", lasting)

	old := line(10)
	s.file("20261210", old)
	shell(testenv.Tool(t, "bzip2") + " ../20261210; mv ../20261210.bz2 .")
	expect("a restored archive", old)

	producer.stop()
	s.start("produce")
	add("a restart", 21)
	testenv.Must(t, os.RemoveAll(s.logs))
	add("a rebuilt controller", 21)
}

func TestATailIsSentOnceItsFileHasASuccessor(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	s.writeLog("20261225", strings.TrimSuffix(ended(1, "jobname=a")+ended(2, "jobname=b"), "\n"))
	testenv.Contains(t, s.run("run", "--once"), "1 runs")
	s.writeLog("20261226", strings.Replace(ended(3, "jobname=c"), "12/25", "12/26", 1))
	testenv.Contains(t, s.run("run", "--once"), "2 runs")
	testenv.Must(t, s.checkEvents())
}

func TestADamagedArchiveDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeLog("20261224.gz", "\x1f\x8b\x08 not really")
	s.writeLog("20261225", ended(1, "jobname=a"))
	p := s.start("run", "--once")
	testenv.Contains(t, p.expect(1), "1 runs")
	testenv.Contains(t, p.stderr.String(), "20261224.gz", "damaged")
}
