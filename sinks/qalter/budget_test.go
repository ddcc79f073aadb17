package qalter

import (
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestTheBudgetIsShortWhenUrgentAltersWaitForMostOfTheTime(t *testing.T) {
	for waitingOfTen, want := range map[int]bool{0: false, 4: false, 6: true, 10: true} {
		var meter budgetMeter
		short := false
		for second := range 60 {
			short = meter.note(second%10 < waitingOfTen, time.Unix(int64(second), 0)) || short
		}
		testenv.Equal(t, "short", short, want)
	}
}
