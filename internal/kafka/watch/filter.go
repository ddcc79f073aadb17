package watch

import (
	"crypto/sha256"
	"errors"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/recent"
	"github.com/qstream-hpc/qstream/schemas"
)

// Rejects have no order to go by, so they are remembered one by one, between this many and twice as many.
const rejectsRemembered = 100_000

// head is what the filter needs of a message.
type head struct {
	schemas.Envelope
	user string
}

func readHead(message []byte) (head, error) {
	fields, err := document.Decode(message)
	if err != nil {
		return head{}, err
	}
	envelope, err := fields.Envelope()
	if err != nil {
		return head{}, err
	}
	if envelope.SchemaVersion == 0 {
		return head{}, errors.New("no schema_version")
	}
	h := head{Envelope: envelope}
	err = fields.Read("user", &h.user)
	return h, err
}

// selection is the messages that were asked for. An empty field matches all.
type selection struct{ cluster, scheduler, user string }

func (s selection) has(h head) bool {
	return matches(s.cluster, h.Cluster) && matches(s.scheduler, h.Scheduler) && matches(s.user, h.user)
}

func matches(wanted, value string) bool { return wanted == "" || wanted == value }

type digest [sha256.Size]byte

// series is the messages among which seq never falls. Only usage has a series for each user.
type series struct{ stream, cluster, scheduler, user string }

// latest is the last message that passed in a series. Only usage has a digest.
type latest struct {
	seq     int64
	content digest
}

// filter drops what was not asked for, and what a restarted stage wrote again.
//
// A stage that restarts goes back to its checkpoint, and writes the same messages with the same seq. So
// the highest seq of each series tells a repeat, in memory that does not grow with history. A raw topic
// that is made again counts from 0, which is why the stream is part of a series.
type filter struct {
	topic   Topic
	wanted  selection
	latest  map[series]latest
	rejects recent.Set[digest]
}

func newFilter(topic Topic, wanted selection) *filter {
	return &filter{topic: topic, wanted: wanted, latest: map[series]latest{}}
}

func (f *filter) passes(h head, message []byte) bool {
	if !f.wanted.has(h) {
		return false
	}
	if f.topic == Budgets { // each replaces the last of its budget, so a repeat does no harm
		return true
	}
	if f.topic == Rejects {
		return f.newReject(sha256.Sum256(message))
	}
	s := series{stream: h.Stream, cluster: h.Cluster, scheduler: h.Scheduler}
	now := latest{seq: h.Seq}
	if f.topic == Usage {
		// A snapshot corrects usage with no new line of the log, so other content at the same seq is news.
		s.user = h.user
		now.content = sha256.Sum256(message)
	}
	return f.advances(s, now)
}

func (f *filter) advances(s series, now latest) bool {
	if before, seen := f.latest[s]; seen && (now.seq < before.seq || now == before) {
		return false
	}
	f.latest[s] = now
	return true
}

func (f *filter) newReject(content digest) bool {
	seen := f.rejects.Has(content)
	f.rejects.Add(content, rejectsRemembered)
	return !seen
}
