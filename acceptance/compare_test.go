package acceptance_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// This file reads the services with plain clients, and compares what they hold with the output of convert.

func (s *site) alias() string { return "edh_jobs_" + s.cluster + "_openpbs-default" }

func (s *site) trySearch(method, path, body string, result any) error {
	request, err := http.NewRequestWithContext(context.Background(), method, s.get("opensearch")+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %.500s %w", method, path, response.Status, data, err)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(data, result)
}

func (s *site) search(method, path, body string, result any) {
	s.t.Helper()
	testenv.Must(s.t, s.trySearch(method, path, body, result))
}

// tryCount asks as a dashboard does, through the pattern.
func (s *site) tryCount(query string) (int, error) {
	var answer struct {
		Count  int
		Shards struct{ Failed int } `json:"_shards"`
	}
	err := s.trySearch(http.MethodPost, "/edh_jobs_*"+s.cluster+"*/_count", query, &answer)
	if answer.Shards.Failed > 0 {
		err = fmt.Errorf("%d shards failed", answer.Shards.Failed)
	}
	return answer.Count, err
}

func (s *site) count(query string) int {
	s.t.Helper()
	count, err := s.tryCount(query)
	testenv.Must(s.t, err)
	return count
}

func (s *site) awaitCount(want int) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint(want, " documents"), func() bool {
		count, _ := s.tryCount("")
		return count == want
	})
}

var seed = maphash.MakeSeed()

// digest stands for all of a message but its stream and seq.
func digest(message []byte) uint64 {
	head, rest, _ := bytes.Cut(message, []byte(`"stream":`))
	_, rest, _ = bytes.Cut(rest, []byte(`"seq":`))
	return maphash.Bytes(seed, head) ^ maphash.Bytes(seed, bytes.TrimLeft(rest, "0123456789"))
}

// digests are those of a command's lines, which are not kept, as there may be millions.
func (s *site) digests(args ...string) (all []uint64) {
	s.t.Helper()
	reader, writer := io.Pipe()
	cmd := s.command(testenv.Binary(s.t), args...)
	cmd.Stdout = writer
	p := s.launch(cmd)
	go func() { <-p.ended; writer.Close() }()
	lines := bufio.NewScanner(reader)
	for lines.Buffer(nil, 128<<20); lines.Scan(); {
		all = append(all, digest(lines.Bytes()))
	}
	p.expect(0)
	return all
}

func (s *site) indexed() (all []uint64) {
	s.t.Helper()
	s.search(http.MethodPost, "/"+s.alias()+"/_refresh", "", nil)
	for path, body := "/"+s.alias()+"/_search?scroll=2m", `{"size":2000,"sort":"_doc"}`; ; path = "/_search/scroll" {
		var page struct {
			ID   string `json:"_scroll_id"`
			Hits struct {
				Hits []struct {
					Source json.RawMessage `json:"_source"`
				}
			}
		}
		if s.search(http.MethodPost, path, body, &page); len(page.Hits.Hits) == 0 {
			return all
		}
		for _, hit := range page.Hits.Hits {
			all = append(all, digest(hit.Source))
		}
		body = fmt.Sprintf(`{"scroll":"2m","scroll_id":%q}`, page.ID)
	}
}

func (s *site) checkIndex() error {
	got, want := s.indexed(), s.digests("convert", "--to", "jobs")
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(want) == 0 {
		return fmt.Errorf("the index differs from convert --to jobs: %d documents against %d", len(got), len(want))
	}
	return nil
}

func (s *site) checkEvents() error {
	got, want := s.digests("watch", "events", "--once", "--cluster", s.cluster), s.digests("convert", "--to", "events")
	if !slices.Equal(got, want) || len(want) == 0 {
		return fmt.Errorf("the events topic differs from convert --to events: %d events against %d", len(got), len(want))
	}
	return nil
}

func (s *site) usage(args ...string) map[string]schemas.Usage {
	latest := map[string]schemas.Usage{}
	for line := range strings.Lines(s.run(args...)) {
		var usage schemas.Usage
		testenv.Must(s.t, json.Unmarshal([]byte(line), &usage))
		usage.Stream, usage.Seq = "", 0
		latest[usage.User] = usage
	}
	return latest
}

func (s *site) liveUsage() map[string]schemas.Usage {
	return s.usage("watch", "usage", "--once", "--cluster", s.cluster)
}

func (s *site) checkUsage() error {
	if got, want := s.liveUsage(), s.usage("convert", "--to", "usage"); !reflect.DeepEqual(got, want) {
		return fmt.Errorf("the usage topic differs from convert --to usage:\n%v\n%v", got, want)
	}
	return nil
}

func (s *site) kafka(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.get("brokers")), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	testenv.Must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) topic(name string) string { return s.get("topic_prefix") + "." + name }

// ends is the number of messages that a topic has had.
func (s *site) ends(admin *kadm.Client, topic string) (total int64) {
	ends, _ := admin.ListEndOffsets(s.t.Context(), s.topic(topic)) // none, until it exists
	ends.Each(func(end kadm.ListedOffset) { total += max(end.Offset, 0) })
	return total
}

func (s *site) committed(admin *kadm.Client, group string) (total int64) {
	offsets, _ := admin.FetchOffsets(s.t.Context(), s.topic(group)) // likewise
	offsets.Each(func(offset kadm.OffsetResponse) { total += max(offset.At, 0) })
	return total
}

func (s *site) awaitMembers(group string, members int) {
	s.t.Helper()
	admin := kadm.NewClient(s.kafka())
	defer admin.Close()
	var state string
	defer func() {
		if s.t.Failed() {
			s.t.Log("the group was last", state)
		}
	}()
	testenv.Eventually(s.t, fmt.Sprint(members, " members in group ", group), func() bool {
		groups, err := admin.DescribeGroups(s.t.Context(), s.topic(group))
		described := groups[s.topic(group)]
		state = fmt.Sprint(described.State, " with ", len(described.Members), " members ", err)
		return len(described.Members) == members && described.State == "Stable"
	})
}

// simulation writes a made-up cluster's log into a site's folder.
type simulation struct {
	*simulate.Cluster
	site   *site
	folder simulate.Folder
}

func (s *site) simulate(options simulate.Options) *simulation {
	s.set("prices", s.file("prices.csv", simulate.Prices))
	return &simulation{simulate.New(options), s, simulate.Folder{Path: s.logs}}
}

// write adds records, and then runs.
func (m *simulation) write(records, runs int64) {
	for records, runs = m.Records()+records, m.Runs()+runs; m.Records() < records || m.Runs() < runs; {
		record, _ := m.Next()
		testenv.Must(m.site.t, m.folder.Add(record))
	}
	testenv.Must(m.site.t, m.folder.Flush())
}
