package acceptance_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// stored is all that a site keeps in Kafka and OpenSearch.
type stored struct {
	Topics map[string][]storedRecord
	// Offsets are by group.
	Offsets    map[string]int64
	Index      string
	Definition map[string]json.RawMessage
	Documents  map[string]json.RawMessage
}

type storedRecord struct {
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

var (
	allTopics    = strings.Fields("raw events jobs usage rejects snapshots queue positions checkpoints")
	topicOfGroup = map[string]string{"process": "raw", "opensearch": "jobs"}
)

func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	s := releaseSite(t).onServices()
	// At this line, jobs wait, run and are suspended.
	lines := strings.SplitAfter(lifecycle(t), "\n")
	s.writeLog("20261225", strings.Join(lines[:250], ""))
	s.runRelease(t, "stored.json.gz")

	s.appendLog("20261225", strings.Join(lines[250:], ""))
	upgraded := s.start("run", "--once")
	testenv.Contains(t, upgraded.expect(0), "holds 105 documents")
	warnings := strings.Count(upgraded.stderr.String(), "WARN")
	testenv.Equal(t, "warnings, as of a checkpoint that was not used", warnings, 0)
	testenv.Equal(t, "lines in the raw topic", int(s.ends(kadm.NewClient(s.kafka()), "raw")), len(lines)-1)
	testenv.Must(t, s.checkUsage())
	s.expectRightButForCorrections()
	s.run("replay")
	testenv.Must(t, s.checkIndex())
}

// expectRightButForCorrections compares the index with convert. Only a replay changes what the release has stored.
func (s *site) expectRightButForCorrections() {
	s.search(http.MethodPost, "/"+s.alias()+"/_refresh", "", nil)
	indexed := s.documents()
	for line := range strings.Lines(s.run("convert", "--to", "jobs")) {
		now := fieldsOf(s.t, line)
		id, _ := now["run_id"].(string)
		if indexed[id] == nil {
			s.t.Fatal("the index lacks", line)
		}
		then := corrected(fieldsOf(s.t, string(indexed[id])))
		delete(then, "stream")
		delete(then, "seq")
		testenv.Equal(s.t, "the field that differs in run "+id, changedField(now, then), "")
		delete(indexed, id)
	}
	testenv.Equal(s.t, "documents that convert does not print", len(indexed), 0)
}

// runRelease leaves the services as the release's run --once did on the site's logs. When recording, it ends the test.
func (s *site) runRelease(t *testing.T, recorded string) {
	deleteIndices := func() { s.search(http.MethodDelete, "/qstream_jobs_"+s.cluster+"_*", "", nil) }
	deleteIndices()
	t.Cleanup(deleteIndices)
	if *recording {
		s.run("run", "--once")
		text, err := json.Marshal(s.dump())
		testenv.Must(t, err)
		released(t, recorded, string(text))
		t.Skip("recorded")
	}
	var then stored
	testenv.Must(t, json.Unmarshal([]byte(released(t, recorded, "")), &then))
	s.restore(then)
}

func (s *site) dump() stored {
	admin := kadm.NewClient(s.kafka())
	all := stored{
		Topics:    map[string][]storedRecord{},
		Offsets:   map[string]int64{},
		Documents: s.documents(),
	}
	for _, topic := range allTopics {
		reader := s.kafka(kgo.ConsumeTopics(s.topic(topic)))
		end := int(s.ends(admin, topic))
		for len(all.Topics[topic]) < end {
			for _, record := range reader.PollFetches(s.t.Context()).Records() {
				all.Topics[topic] = append(all.Topics[topic], storedRecord{record.Key, record.Value, record.Headers})
			}
		}
	}
	for group := range topicOfGroup {
		all.Offsets[group] = s.committed(admin, group)
	}
	var indices map[string]map[string]json.RawMessage
	s.search(http.MethodGet, "/"+s.alias()+"?filter_path=*.aliases,*.mappings,*.settings.index.mapping", "", &indices)
	for name, definition := range indices {
		all.Index, all.Definition = name, definition
	}
	return all
}

// documents are those of a small index, by id.
func (s *site) documents() map[string]json.RawMessage {
	var answer struct {
		Hits struct {
			Hits []struct {
				ID     string          `json:"_id"`
				Source json.RawMessage `json:"_source"`
			}
		}
	}
	s.search(http.MethodGet, "/"+s.alias()+"/_search?size=1000", "", &answer)
	all := map[string]json.RawMessage{}
	for _, hit := range answer.Hits.Hits {
		all[hit.ID] = hit.Source
	}
	return all
}

func (s *site) restore(then stored) {
	s.run("topology")
	ctx := s.t.Context()
	client := s.kafka()
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx, s.topic("raw"))
	testenv.Must(s.t, err)
	// Positions and checkpoints name their raw topic by the id that Kafka gave it.
	id := topics[s.topic("raw")].ID
	stream := []byte(`"stream":"` + base64.RawURLEncoding.EncodeToString(id[:]) + `"`)
	for topic, records := range then.Topics {
		for _, r := range records {
			if topic == "positions" || topic == "checkpoints" && len(r.Headers) == 0 {
				r.Value = regexp.MustCompile(`"stream":"[^"]*"`).ReplaceAllLiteral(r.Value, stream)
			}
			record := &kgo.Record{Topic: s.topic(topic), Key: r.Key, Value: r.Value, Headers: r.Headers}
			client.Produce(ctx, record, nil)
		}
	}
	testenv.Must(s.t, client.Flush(ctx))
	for group, offset := range then.Offsets {
		var offsets kadm.Offsets
		offsets.AddOffset(s.topic(topicOfGroup[group]), 0, offset, -1)
		testenv.Must(s.t, admin.CommitAllOffsets(ctx, s.topic(group), offsets))
	}

	definition, err := json.Marshal(then.Definition)
	testenv.Must(s.t, err)
	s.search(http.MethodPut, "/"+then.Index, string(definition), nil)
	for id, document := range then.Documents {
		s.search(http.MethodPut, "/"+then.Index+"/_doc/"+id, string(document), nil)
	}
}
