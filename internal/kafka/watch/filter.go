package watch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/qstream-hpc/qstream/internal/lib/recent"
)

// Rejects have no order to go by, so they are remembered one by one, between this many and twice as many.
const rejectsRemembered = 100_000

// origin is the scope within which seq compares.
type origin struct{ stream, cluster, scheduler string }

// head is what the filter needs of a message.
type head struct {
	origin
	version int
	seq     int64
	user    string
}

func readHead(message []byte) (h head, err error) {
	// Not into a struct: encoding/json ignores case, and would take a site's resource "User" for ours.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(message, &fields); err != nil {
		return h, err
	}
	for name, field := range map[string]any{
		"schema_version": &h.version, "stream": &h.stream, "cluster": &h.cluster, "scheduler": &h.scheduler, "seq": &h.seq, "user": &h.user,
	} {
		if value, ok := fields[name]; ok {
			if err := json.Unmarshal(value, field); err != nil {
				return h, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if h.version == 0 {
		return h, errors.New("no schema_version")
	}
	return h, nil
}

type digest [sha256.Size]byte

// series is the messages among which seq never falls.
type series struct {
	origin
	user string
}

type latest struct {
	seq     int64
	content digest
}

// filter drops what was not asked for, and what a restarted stage wrote again.
type filter struct {
	Options
	topic   Topic
	latest  map[series]latest
	rejects recent.Set[digest]
}

func newFilter(o Options, topic Topic) *filter {
	return &filter{Options: o, topic: topic, latest: map[series]latest{}}
}

func (f *filter) passes(h head, message []byte) bool {
	if !matches(f.Cluster, h.cluster) || !matches(f.Scheduler, h.scheduler) || !matches(f.User, h.user) {
		return false
	}
	switch f.topic {
	case Rejects:
		return f.newReject(sha256.Sum256(message))
	case Usage:
		// A snapshot corrects usage with no new line of the log, so other content at the same seq is news.
		return f.advances(series{h.origin, h.user}, latest{h.seq, sha256.Sum256(message)})
	default:
		return f.advances(series{origin: h.origin}, latest{seq: h.seq})
	}
}

func matches(wanted, value string) bool { return wanted == "" || wanted == value }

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
