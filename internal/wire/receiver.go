package wire

import (
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/schemas"
)

// Receiver takes the processor's public messages. What is nil is not computed.
type Receiver struct {
	// Stamp has the server's wall clock of each record that could be read, held as if it were UTC.
	Stamp func(source job.Source, stamp time.Time, zone *time.Location)
	// Event's JSON is valid only during the call.
	Event func(source job.Source, json []byte)
	Job   func(Document)
	// Run is for one that needs no price, and is much quicker than Job.
	Run    func(Run)
	Usage  func(schemas.Usage)
	Reject func(schemas.Reject)
}
