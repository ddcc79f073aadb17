package acceptance_test

import (
	"fmt"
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

func TestADryRunShowsWhoseCostWouldChange(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	const book = "instance_type,usd_per_hour\na.large,2\nb.large,%d\n"
	s.set("prices", s.file("prices.csv", fmt.Sprintf(book, 4)), "costs_boot_time", "0s")
	const halfAnHour = "project=%s Resource_List.ncpus=2 Resource_List.nodect=1 Resource_List.instance_types=%s"
	s.writeLog("20261225", ended(1, fmt.Sprintf(halfAnHour, "wing", "a.large"))+
		ended(2, fmt.Sprintf(halfAnHour, "hull", "a.large"))+
		ended(3, fmt.Sprintf(halfAnHour, "hull", "b.large")))
	s.run("run", "--once")

	s.file("prices.csv", fmt.Sprintf(book, 10))
	output := s.run("replay", "--dry-run", "--by", "end_month,project")
	testenv.Contains(t, strings.Join(strings.Fields(output), " "),
		"unpriced after 2026-12 hull 2 2 +0 2.0 2.0 +0.0 3.00 6.00 +3.00 0 0 all runs 3 3")
	testenv.Contains(t, s.run("replay", "--dry-run", "--by", "projct"), `The nearest is "project"`)
	testenv.Contains(t, s.fail(2, "replay", "--by", "project"), "needs --dry-run")
	testenv.Equal(t, "the cost in the index", s.totalCost(`{"match_all":{}}`), 4)
}
