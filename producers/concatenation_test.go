package producers

import (
	"fmt"
	"os"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAConcatenationAndItsDaysAreSentOnceWhicheverComesFirst(t *testing.T) {
	days := map[string]string{"20261220": records(20, 1, 2), "20261221": records(21, 3), "20261222": records(22, 4)}
	all := records(20, 1, 2) + records(21, 3) + records(22, 4)
	addDays := func(s *site, _ string) {
		for name, text := range days {
			s.addOld("2026/12/"+name, text)
		}
	}
	addLastDay := func(s *site, _ string) { s.addOld("20261222", days["20261222"]) }
	removeDays := func(s *site, _ string) { testenv.Must(s.t, os.RemoveAll(s.path("2026"))) }
	addAll := func(s *site, name string) {
		if name == "2026-12.gz" {
			s.addOld(name, gzipped(s.t, all))
		} else {
			s.addOld(name, all)
		}
	}
	removeAll := func(s *site, name string) { testenv.Must(s.t, os.Remove(s.path(name))) }
	send := func(s *site, _ string) { testenv.Must(s.t, s.once()) }

	for order, steps := range map[string][]func(*site, string){
		"together":                {addDays, addAll, send},
		"the days first":          {addDays, send, addAll, send},
		"in place of the days":    {addDays, send, removeDays, addAll, send},
		"the concatenation first": {addAll, send, addDays, send, removeAll, send},
		"the days in two steps":   {addAll, send, addLastDay, send, addDays, send},
	} {
		for _, name := range []string{"all.log", "20261220-20261222", "2026-12.gz"} {
			t.Run(order+" "+name, func(t *testing.T) {
				s := newSite(t)
				for _, step := range steps {
					step(s, name)
				}
				testenv.Equal(t, "text", s.raw(), all)

				s.addOld("20261222.more", records(22, 4, 5))
				s.addOld("20261223", records(23, 6))
				send(s, name)
				testenv.Equal(t, "with news", s.raw(), all+records(22, 5)+records(23, 6))
			})
		}
	}
}

func TestAConcatenationThatIsStillBeingWrittenAddsOnlyWhatIsNew(t *testing.T) {
	s := newSite(t)
	s.addOld("20261220", records(20, 1))
	s.addOld("20261221", records(21, 2))
	s.addOld("20261223", records(23, 4))
	p := s.open()
	s.pass(p)
	for _, more := range []string{records(20, 1), records(21, 2), records(22, 3), records(23, 4)} {
		s.addOld("20261220-20261223", more)
		testenv.Must(t, p.backfill.pass(t.Context(), repeatedPass))
	}
	testenv.Equal(t, "text", s.raw(), records(20, 1)+records(21, 2)+records(23, 4)+records(22, 3))
}

func TestADayThatAConcatenationLacksIsSentInItsPlaceOrOnceItComes(t *testing.T) {
	for want, comesLate := range map[string]bool{
		records(20, 1) + records(21, 2) + records(22, 3): false,
		records(20, 1) + records(22, 3) + records(21, 2): true,
	} {
		t.Run(fmt.Sprint("late ", comesLate), func(t *testing.T) {
			s := newSite(t)
			s.addOld("all.log", records(20, 1)+records(22, 3))
			if comesLate {
				testenv.Must(t, s.once())
			}
			s.addOld("20261221", records(21, 2))
			for range 2 {
				testenv.Must(t, s.once())
				testenv.Equal(t, "text", s.raw(), want)
			}
		})
	}
}

func TestADayThatIsLongerThanInTheConcatenationCoversNothingOfTheNext(t *testing.T) {
	s := newSite(t)
	s.addOld("20261220", records(20, 1, 2))
	testenv.Must(t, s.once())
	s.addOld("20261220-20261221", records(20, 1)+records(21, 3))
	s.addOld("20261221", records(21, 3))
	testenv.Must(t, s.once())
	testenv.Equal(t, "text", s.raw(), records(20, 1, 2)+records(21, 3))
}
