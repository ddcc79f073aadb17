package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const version = 1

// rig is a broker whose checkpoints topic is compacted.
type rig struct {
	*kafkatest.Broker
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	b := kafkatest.StartEmpty(t)
	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Raw), 1, nil))
	testenv.Must(t, b.Fake.CreateTopic(b.Name(kafka.Checkpoints), 1, map[string]string{"cleanup.policy": "compact"}))
	testenv.Must(t, b.Describe(t.Context()))
	return rig{b, t}
}

// twoParts is a checkpoint whose every byte tells its Next.
func twoParts(next int64) Checkpoint {
	return Checkpoint{Next: next, State: bytes.Repeat([]byte{byte(next)}, partBytes+1)}
}

func (r rig) newStore() *Store { return NewStore(r.Bus, 0, version) }

func (r rig) trySave(s *Store, c Checkpoint, options ...kgo.Opt) error {
	client, err := r.Client(options...)
	testenv.Must(r.t, err)
	defer client.Close()
	return s.Save(r.t.Context(), client, c)
}

func (r rig) save(s *Store, c Checkpoint, options ...kgo.Opt) {
	r.t.Helper()
	testenv.Must(r.t, r.trySave(s, c, options...))
}

// beforeRecord is a client's hook that runs just before it sends the record with some key.
type beforeRecord struct {
	keySuffix string
	run       func()
}

func (h beforeRecord) OnProduceRecordBuffered(r *kgo.Record) {
	if strings.HasSuffix(string(r.Key), h.keySuffix) {
		h.run()
	}
}

// tear saves a checkpoint's parts, and loses its manifest.
func (r rig) tear(s *Store, c Checkpoint) {
	refuse := func() { r.Fail(kmsg.Produce, kerr.InvalidRecord, 1) }
	if r.trySave(s, c, kgo.WithHooks(beforeRecord{"/manifest", refuse})) == nil {
		r.t.Fatal("a checkpoint without its manifest counts as saved")
	}
}

// restart expects a new store to load a checkpoint.
func (r rig) restart(want Checkpoint) *Store {
	r.t.Helper()
	s := r.newStore()
	got, err := s.Load(r.t.Context())
	testenv.Must(r.t, err)
	testenv.Equal(r.t, "Next", got.Next, want.Next)
	testenv.Equal(r.t, "the state is the same", bytes.Equal(got.State, want.State), true)
	return s
}

func (r rig) expectUnusable(s *Store, reason string) {
	r.t.Helper()
	got, err := s.Load(r.t.Context())
	testenv.Equal(r.t, "unusable", errors.Is(err, ErrUnusable), true)
	testenv.Contains(r.t, fmt.Sprint(err), reason)
	testenv.Equal(r.t, "the checkpoint", got, Checkpoint{})
}

func TestTheLatestCheckpointIsLoaded(t *testing.T) {
	r := newRig(t)
	s := r.restart(Checkpoint{})
	for _, c := range []Checkpoint{twoParts(1), twoParts(2), {Next: 3, State: []byte("shorter")}, {Next: 4}} {
		r.save(s, c)
		r.restart(c)
	}
}

func TestATornFirstCheckpointIsNone(t *testing.T) {
	r := newRig(t)
	r.tear(r.newStore(), twoParts(1))
	r.restart(Checkpoint{})
}

func TestTheLastWholeCheckpointOutlivesTornOnesAndCompaction(t *testing.T) {
	r := newRig(t)
	s := r.newStore()
	r.save(s, twoParts(1))
	for next := range int64(2) {
		r.tear(s, twoParts(2+next))
		r.Fake.Compact()
		s = r.restart(twoParts(1))
	}
}

func TestTheMixedPartsOfTwoOwnersAreToldApart(t *testing.T) {
	r := newRig(t)
	successor := func() { r.save(r.newStore(), twoParts(2)) }
	r.save(r.newStore(), twoParts(1), kgo.WithHooks(beforeRecord{"/1", successor}))
	r.restart(twoParts(1))

	// Both wrote to the same slot, so compaction takes a part of the one that finished last.
	r.Fake.Compact()
	r.expectUnusable(r.newStore(), "parts of it are missing")
}

func TestAManifestThatCompactionHasTakenIsMissed(t *testing.T) {
	r := newRig(t)
	r.WriteValues(kafka.Checkpoints, "a key that stays, so that the topic's start does not move")
	former := r.newStore()
	r.save(former, twoParts(1))
	r.save(r.newStore(), twoParts(2))
	r.tear(former, twoParts(3))
	r.Fake.Compact()
	r.expectUnusable(r.newStore(), "its manifest is missing")
}

func TestAPartThatPointsNowhereIsUnusable(t *testing.T) {
	r := newRig(t)
	r.save(r.newStore(), twoParts(1))
	headers := []kgo.RecordHeader{{Key: "id"}, {Key: "previous", Value: []byte("?")}}
	r.Write(&kgo.Record{Topic: r.Name(kafka.Checkpoints), Key: []byte("0/0"), Headers: headers})
	r.expectUnusable(r.newStore(), "its manifest is missing")
}

func TestACheckpointOfAnotherVersionIsUnusable(t *testing.T) {
	r := newRig(t)
	r.save(r.newStore(), twoParts(1))
	r.expectUnusable(NewStore(r.Bus, 0, 0), "it has version 1, and this release reads up to 0")
}

func TestACheckpointOfAnotherStreamIsUnusable(t *testing.T) {
	r := newRig(t)
	r.save(r.newStore(), twoParts(1))
	r.Stream = "made-again"
	r.expectUnusable(r.newStore(), "it is of an earlier raw topic")
}

func TestARefusalIsNotTakenForAnUnusableCheckpoint(t *testing.T) {
	r := newRig(t)
	r.save(r.newStore(), twoParts(1))
	for _, request := range []kmsg.Key{kmsg.ListOffsets, kmsg.Fetch} {
		r.Fail(request, kerr.TopicAuthorizationFailed, 1)
		_, err := r.newStore().Load(t.Context())
		testenv.Equal(t, "refused", kafka.Refused(err), true)
		testenv.Equal(t, "unusable", errors.Is(err, ErrUnusable), false)
	}
}

func TestTheStoredFormatStays(t *testing.T) {
	r := newRig(t)
	s := r.newStore()
	for range 2 {
		r.save(s, Checkpoint{Next: 250, State: []byte("123456789")}) // its CRC-32 is the standard's check value
	}
	records := r.ReadAll(kafka.Checkpoints)
	var keys []string
	for _, record := range records {
		keys = append(keys, string(record.Key))
	}
	testenv.Equal(t, "the keys", keys, []string{"1/0", "1/manifest", "0/0", "0/manifest"})
	part := records[2]
	id := part.Headers[0].Value
	testenv.Equal(t, "the part", string(part.Value), "123456789")
	testenv.Equal(t, "its headers", part.Headers, []kgo.RecordHeader{
		{Key: "id", Value: id},
		{Key: "previous", Value: []byte("1")},
	})
	const format = `{"version":1,"stream":"%s","next":250,"id":"%s","slot":0,"first":2,"checksum":3421780262}`
	testenv.Equal(t, "the manifest", string(records[3].Value), fmt.Sprintf(format, r.Stream, id))
}
