//go:build faults

package acceptance_test

import (
	"log"
	"os"
	"strconv"
	"time"
)

func init() {
	scale.timeout = 10 * time.Minute
	scale.replayRuns = 100_000
	scale.replayKills = 3
	scale.faults = int(numberFromEnvironment("FAULTS", 1000))
	scale.records = 1000 * int64(scale.faults)
	scale.full = true
	*faultSeed = numberFromEnvironment("FAULTS_SEED", *faultSeed) // the flag -seed is read later, and wins
}

func numberFromEnvironment(name string, otherwise uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil || number == 0 {
		log.Fatalf("%s is %q, and must be a whole number above 0", name, text)
	}
	return number
}
