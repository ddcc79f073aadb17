package acceptance_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

// This file compares what the services hold with the output of convert.

var digestSeed = maphash.MakeSeed()

// digest stands for all of a message but its stream and seq.
func digest(message []byte) uint64 {
	head, rest, _ := bytes.Cut(message, []byte(`"stream":`))
	_, rest, _ = bytes.Cut(rest, []byte(`"seq":`))
	return maphash.Bytes(digestSeed, head) ^ maphash.Bytes(digestSeed, bytes.TrimLeft(rest, "0123456789"))
}

// digests are those of a command's lines, which are not kept, as there may be millions.
func (s *site) digests(args ...string) (all []uint64) {
	s.t.Helper()
	reader, writer := io.Pipe()
	cmd := s.command(testenv.Binary(s.t), args...)
	cmd.Stdout = writer
	p := s.launch(cmd)
	go func() {
		<-p.ended
		writer.Close()
	}()
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, 128<<20)
	for lines.Scan() {
		all = append(all, digest(lines.Bytes()))
	}
	p.expect(0)
	return all
}

// indexed returns the digest of each document.
func (s *site) indexed() (all []uint64) {
	s.t.Helper()
	s.search(http.MethodPost, "/"+s.alias()+"/_refresh", "", nil)
	path := "/" + s.alias() + "/_search?scroll=2m"
	body := `{"size":2000,"sort":"_doc"}`
	for {
		var page struct {
			ID   string `json:"_scroll_id"`
			Hits struct {
				Hits []struct {
					Source json.RawMessage `json:"_source"`
				}
			}
		}
		s.search(http.MethodPost, path, body, &page)
		if len(page.Hits.Hits) == 0 {
			return all
		}
		for _, hit := range page.Hits.Hits {
			all = append(all, digest(hit.Source))
		}
		path = "/_search/scroll"
		body = fmt.Sprintf(`{"scroll":"2m","scroll_id":%q}`, page.ID)
	}
}

func (s *site) checkIndex() error {
	got := s.indexed()
	want := s.digests("convert", "--to", "jobs")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || len(want) == 0 {
		return fmt.Errorf("the index differs from convert --to jobs: %d documents against %d", len(got), len(want))
	}
	return nil
}

func (s *site) checkEvents() error {
	got := s.digests("watch", "events", "--once", "--cluster", s.cluster)
	want := s.digests("convert", "--to", "events")
	if !slices.Equal(got, want) || len(want) == 0 {
		return fmt.Errorf("the events topic differs from convert --to events: %d events against %d",
			len(got), len(want))
	}
	return nil
}

// usage returns each user's last message in a command's output, without its stream and seq.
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
	got := withoutIdle(s.liveUsage())
	want := withoutIdle(s.usage("convert", "--to", "usage"))
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("the usage topic differs from convert --to usage:\n%v\n%v", got, want)
	}
	return nil
}
