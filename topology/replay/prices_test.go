package replay

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/opensearch"
	"github.com/qstream-hpc/qstream/internal/opensearch/opensearchtest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// endedOn is ended on another instance type.
func endedOn(id int, instanceType string) string {
	return strings.Replace(ended(id), "hpc6a.48xlarge", instanceType, 1)
}

// useBook takes the rows of a price book.
func (s *testSite) useBook(rows ...string) {
	book := "instance_type,usd_per_hour\n" + strings.Join(rows, "\n")
	s.broker.Config.Prices = config.Path(testenv.Write(s.t, filepath.Join(s.t.TempDir(), "prices.csv"), book))
}

func TestARunThatLosesItsPriceIsNotHiddenByOneThatGainsOne(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(endedOn(1, "a.large"), endedOn(2, "b.large"), endedOn(3, "c.large"))
		s.useBook("a.large,1", "b.large,2")
		s.replay(Options{})
		s.replay(Options{}) // a run that stays unpriced is no loss
		before := s.Catalog()

		s.useBook("a.large,1", "c.large,3")
		testenv.Contains(t, s.replay(Options{DryRun: true}), "1 priced runs would be left unpriced")
		testenv.Contains(t, s.fail(Options{}), "to 1 runs", "b.large is not in the price book", "--config", "--force")
		testenv.Equal(t, "the catalog", s.Catalog(), before)
		s.replay(Options{Force: true})
		testenv.Equal(t, "costs", s.served("cost"), map[string]string{"1": "1.0", "2": "", "3": "3.0"})
	})
}

// guess has a job start and be aborted, with no instance type to price it by.
func guess(id int) []string {
	return []string{
		fmt.Sprintf("08/24/2026 13:00:00;S;%d.h;user=ada ctime=1787570000 start=1787576400 ", id),
		fmt.Sprintf("08/24/2026 13:30:00;A;%d.h;", id),
	}
}

func TestAnUnpricedGuessThatIsCorrectedIsNoLoss(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(guess(1)...)
	s.replay(Options{})
	testenv.Equal(t, "the guess", s.served("cost"), map[string]string{"1": ""})
	s.produce(ended(1))
	s.replay(Options{})
	s.replay(Options{})
	s.replay(Options{Rollback: true})
	testenv.Equal(t, "costs", s.served("cost"), map[string]string{"1": "2.88"})
}

func TestAnAdoptionDoesNotReplaceEDHsPriceByNone(t *testing.T) {
	t.Parallel()
	s := newSite(t, opensearchtest.Start(t))
	s.produce(recorded(t, "accounting.log")[0])
	s.putEDH(s.alias)
	s.broker.Config.Prices = ""
	testenv.Contains(t, s.fail(Options{Adopt: true}), "to 1 runs", "there is no price book")
	testenv.Equal(t, "the catalog", s.Catalog(), opensearch.Catalog{Foreign: []string{s.alias}})
}

func TestARefusedRollbackLeavesNoUnpricedRunBehind(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(ended(1))
		s.produce(guess(2)...)
		s.replay(Options{})
		s.replay(Options{})
		s.produce(ended(2), ended(3), endedOn(4, "unknown.large"))

		s.broker.Config.Prices = ""
		testenv.Contains(t, s.fail(Options{Rollback: true}), "would add 3 later runs unpriced", "no price book")
		s.useBook("hpc6a.48xlarge,5")
		s.replay(Options{Rollback: true})
		testenv.Equal(t, "costs", s.served("cost"), map[string]string{"1": "2.88", "2": "5.0", "3": "5.0", "4": ""})
	})
}

func TestARollbackThatAddsNothingNeedsNoPricesAndIsNotUndone(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *testSite) {
		s.produce(guess(1)...)
		s.produce(ended(1))
		s.replay(Options{})
		s.broker.Config.Prices = ""
		s.replay(Options{Force: true})
		unpriced := s.Catalog().Serving
		testenv.Contains(t, s.replay(Options{Rollback: true}), unpriced+" serves no more")
		testenv.Contains(t, s.fail(Options{Rollback: true, Force: true}), "a rollback goes back once")

		const asTheFirstReleaseLeftIt = `{"actions":[{"add":{"index":%q,"alias":%q}}]}`
		previous := opensearch.PreviousAlias(s.Source)
		s.Do(http.MethodPost, "/_aliases", fmt.Sprintf(asTheFirstReleaseLeftIt, unpriced, previous))
		testenv.Contains(t, s.fail(Options{Rollback: true}), "it was rolled back from")
		testenv.Equal(t, "costs", s.served("cost"), map[string]string{"1": "2.88"})
	})
}
