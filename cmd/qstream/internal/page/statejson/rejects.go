package statejson

import (
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/schemas"
)

const rejectsShown = 5

type reject struct {
	Stage  string `json:"stage"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
	Line   string `json:"line"`
}

// rejectedLines is what is kept of one source's rejects.
type rejectedLines struct {
	stream string
	// Each stage goes through the log at its own pace. With one filter, the slower one's would pass for repeats.
	byProcessor, bySink repeatFilter
	count               int64
	latest              []reject // newest first
}

func (r *rejectedLines) add(message schemas.Reject) {
	// A new stream means that the logs were sent again, and will be rejected again.
	if r.stream != message.Stream {
		*r = rejectedLines{stream: message.Stream}
	}
	seen := &r.bySink
	if message.Stage == "process" {
		seen = &r.byProcessor
	}
	shown := reject{
		Stage:  clip(message.Stage),
		File:   clip(message.File),
		Offset: message.Offset,
		Reason: clip(message.Reason),
		Line:   clip(message.Line),
	}
	id := fmt.Sprint(message.Seq, shown) // a reject has no id of its own
	if seen.admit(message.Seq, id) {
		r.count++
		r.latest = first(slices.Insert(r.latest, 0, shown), rejectsShown)
	}
}
