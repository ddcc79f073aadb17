package producers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestALogThatIsMovedAwayIsReadToItsEnd(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	p := s.open()
	s.pass(p)

	s.add("20261220", records(20, 2))
	testenv.Must(t, os.Rename(s.path("20261220"), filepath.Join(t.TempDir(), "moved")))
	s.add("20261221", records(21, 3))
	s.pass(p)
	testenv.Equal(t, "text", s.raw(), records(20, 1, 2)+records(21, 3))
}

func TestALogThatIsCutIsSentAgainOnceAndOneThatIsEmptiedIsNew(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1, 2))
	p := s.open()
	s.pass(p)

	testenv.Must(t, os.Truncate(s.path("20261220"), 42))
	s.pass(p)
	s.pass(p)

	testenv.Write(t, s.path("20261220"), records(21, 3, 4, 5))
	s.pass(p)
	testenv.Equal(t, "text", s.raw(), records(20, 1, 2)+records(20, 1)+records(21, 3, 4, 5))
}

func TestNULsAreWaitedForUntilTheyPassOrHaveLasted(t *testing.T) {
	s := newSite(t)
	lasting := "\x00\x00" + records(20, 3)
	s.add("20261220", records(20, 1)+strings.Repeat("\x00", 41)+"\n"+lasting)
	s.run()
	s.expect("the line before them", records(20, 1))

	file, err := os.OpenFile(s.path("20261220"), os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte(records(20, 2)), 42)
	testenv.Must(t, err)
	s.expect("all lines", records(20, 1, 2)+lasting)
}

func TestATailThatIsBeingWrittenAtMidnightIsWaitedFor(t *testing.T) {
	s := newSite(t)
	s.add("20261221", records(21, 3))
	s.add("20261220", records(20, 1)+records(20, 2)[:30])
	s.run()
	s.expect("the line before it", records(20, 1))
	s.add("20261220", records(20, 2)[30:])
	s.expect("the whole line, and then the next log", records(20, 1, 2)+records(21, 3))
}

func TestOlderLogsAreLeftToTheBackfillWhichLeavesGrowingArchives(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	p := s.open()
	s.pass(p)

	s.add("20261220", records(20, 2))
	s.add("20261211", records(11, 3))
	s.add("20261210.gz", gzipped(t, records(10, 4)))
	testenv.Must(t, p.backfill.pass(t.Context(), repeatedPass))
	testenv.Equal(t, "the backfill", s.raw(), records(20, 1)+records(11, 3))

	s.age("20261210.gz", time.Minute)
	s.pass(p)
	testenv.Equal(t, "the live follower", s.raw(), records(20, 1)+records(11, 3)+records(20, 2))

	testenv.Must(t, p.backfill.pass(t.Context(), repeatedPass))
	testenv.Equal(t, "the archive", s.raw(), records(20, 1)+records(11, 3)+records(20, 2)+records(10, 4))
}

func TestLogsAreFollowedInFoldersOfMonthsAndWhenMovedThere(t *testing.T) {
	s := newSite(t)
	s.add("2026/12/20261219", records(19, 1))
	s.add("20261220", records(20, 2))
	p := s.open()
	s.pass(p)

	testenv.Must(t, os.Rename(s.path("20261220"), s.path("2026/12/20261220")))
	s.add("2026/12/20261221", records(21, 3))
	s.add("2026/12/20261210", records(10, 4))
	s.pass(p)
	testenv.Must(t, p.backfill.pass(t.Context(), repeatedPass))
	testenv.Equal(t, "text", s.raw(), records(19, 1)+records(20, 2)+records(21, 3)+records(10, 4))
}

func TestADamagedArchiveIsReadOnceAWholeCopyOfItsSizeAndTimeReplacesIt(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	p := s.open()
	s.pass(p)
	text := strings.Repeat(records(10, 2), 10) + records(10, 3) + strings.Repeat(records(10, 2), 10)
	whole := gzipped(t, text)
	s.addOld("20261210.gz", strings.Replace(whole, ";3.h", ";4.h", 1)) // beyond the fingerprint's reach
	testenv.Contains(t, fmt.Sprint(p.backfill.pass(t.Context(), repeatedPass)), "20261210.gz", "damaged")
	before, err := os.Stat(s.path("20261210.gz"))
	testenv.Must(t, err)

	testenv.Eventually(t, "the whole copy", func() bool { // a file system's clock may be coarse
		testenv.Write(t, s.path("20261210.gz"), whole)
		testenv.Must(t, os.Chtimes(s.path("20261210.gz"), time.Time{}, before.ModTime()))
		return p.backfill.pass(t.Context(), repeatedPass) == nil
	})
	testenv.Equal(t, "text", s.raw(), records(20, 1)+text)
}

func TestALaterLogUnderAnEarlierNameIsNotOverlooked(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	testenv.Must(t, s.once())
	s.add("20261201", records(22, 2))
	testenv.Must(t, s.once())
	testenv.Equal(t, "text", s.raw(), records(20, 1)+records(22, 2))
}

func TestAMarkOnRequestCoversAllThatWasLoggedBefore(t *testing.T) {
	s := newSite(t)
	s.add("20261220", records(20, 1))
	p := s.open()
	s.background(p.live.follow)
	<-p.live.caughtUp

	s.add("20261221", records(21, 2, 3))
	asked := time.Now()
	mark, err := p.live.markNow(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, "file", mark.Position.Name, "20261221")
	testenv.Equal(t, "offset", mark.Position.Offset, 84)
	testenv.Equal(t, "is from before the request", mark.Time.Before(asked), false)
	testenv.Equal(t, "text", s.raw(), records(20, 1)+records(21, 2, 3))
}
