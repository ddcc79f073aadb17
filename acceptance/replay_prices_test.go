package acceptance_test

import (
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAReplayWithoutItsPricesDoesNoHarm(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	cluster := s.simulate(simulate.Options{Seed: 1})
	cluster.write(0, 100)
	s.run("run", "--once")

	forgetful := s.with("prices", "")
	testenv.Contains(t, forgetful.fail(1, "replay"), "there is no price book", "--config", "--force")
	lackingAType := s.file("short.csv", strings.Replace(simulate.Prices, "c6i.8xlarge", "c6i.9xlarge", 1))
	testenv.Contains(t, s.fail(1, "replay", "--prices", lackingAType), "c6i.8xlarge is not in the price book")
	testenv.Must(t, s.checkIndex())

	testenv.Contains(t, forgetful.run("replay", "--force"), "Its runs cost $0.00")
	cluster.write(0, 20)
	s.run("run", "--once")
	testenv.Contains(t, forgetful.fail(1, "replay", "--rollback"), "later runs unpriced", "--config")
	s.run("replay", "--rollback")
	testenv.Must(t, s.checkIndex())

	testenv.Contains(t, s.fail(1, "replay", "--rollback"), "a rollback goes back once")
	testenv.Must(t, s.checkIndex())
}
