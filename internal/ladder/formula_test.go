package ladder

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestFormulas(t *testing.T) {
	cfg := config.Default()
	expect := func(want string) {
		t.Helper()
		formula, err := Formula(cfg)
		testenv.Contains(t, fmt.Sprint(formula, "|", err), want)
	}
	expect("-jobs_running|")
	cfg.Priority.Policy = config.NoPolicy
	expect("nothing to sort by")
	cfg.Nodes.Classes = []config.NodeClass{{Owners: []string{"g"}}}
	expect("owner_priority|")
	cfg.Priority.Policy = config.Ladder
	expect("10001*owner_priority - jobs_running|") // the step from 0 to 10 outweighs 100,000 rungs
	cfg.Owners.First = false
	expect("owner_priority - 101*jobs_running|")
	cfg.Owners.Member = 1000
	expect("the scheduler rounds")
}
