//go:build faults

package acceptance_test

import "time"

func init() {
	scale.timeout = 10 * time.Minute
	scale.replayRuns = 100_000
	scale.replayKills = 3
	scale.records = 1_000_000
	scale.faults = 200
	scale.restarts = true
}
