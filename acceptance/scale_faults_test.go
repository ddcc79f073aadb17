//go:build faults

package acceptance_test

import "time"

func init() {
	scale.patience = 10 * time.Minute
	scale.replayRuns, scale.replayKills = 100_000, 3
	scale.records, scale.faults, scale.restarts = 1_000_000, 200, true
}
