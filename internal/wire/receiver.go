package wire

import (
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/schemas"
)

// Receiver takes the processor's public messages. What is nil is not computed.
type Receiver struct {
	// Event's JSON is valid only during the call.
	Event  func(source job.Source, json []byte)
	Job    func(Document)
	Usage  func(schemas.Usage)
	Reject func(schemas.Reject)
}
