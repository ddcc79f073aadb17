package report

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestOneRunsExcessHidesNoneOfAnothersWaste(t *testing.T) {
	var sum Sum
	sum.addKept(&Figures{CoreHours: 4, CPU: 0.5}, false)
	sum.addKept(&Figures{CoreHours: 1, CPU: 4}, false)
	testenv.Equal(t, "idle core-hours", sum.IdleCoreHours(), 2.0)
}
