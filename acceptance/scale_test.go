package acceptance_test

import (
	"flag"
	"time"
)

var faultSeed = flag.Uint64("seed", 1, "the seed of the fault trials")

// scale is the size of the trials: small for "make test", and raised by the build tag faults.
var scale = struct {
	replayRuns, records int64
	replayKills, faults int
	// full gives the fault trial three brokers and an OpenSearch of its own, and the faults that stop them.
	full bool
	// timeout is how long a command may take before it counts as hung.
	timeout time.Duration
}{timeout: 2 * time.Minute, replayRuns: 1500, replayKills: 1, records: 20_000, faults: 16}
