package core

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// TestLifeCycles plays the files that testdata/README.md describes.
func TestLifeCycles(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("found no scenario: ", err)
	}
	for _, file := range files {
		name := filepath.Base(file)
		t.Run(name, func(t *testing.T) { play(t, file, false) })
		t.Run(name+" with restarts", func(t *testing.T) { play(t, file, true) })
	}
}

type scenario struct {
	*rig
	restarts bool
	// listing is where the server began the listing that has not arrived yet.
	listing *job.Position
	// place is the file and line, for messages.
	place string
}

func play(t *testing.T, file string, restarts bool) {
	s := &scenario{rig: newRig(t), restarts: restarts}
	s.withoutEvents()
	for i, line := range strings.Split(testenv.Read(t, file), "\n") {
		s.place = file + ":" + strconv.Itoa(i+1)
		if _, isRecord := accounting.Stamp(line); isRecord {
			s.record(line)
		} else if line != "" && line[0] != '#' {
			s.command(line)
		}
	}
	s.Finish()
	s.expectNothing()
}

func (s *scenario) record(line string) {
	s.expectNothing()
	if kind := strings.Split(line, ";")[1]; strings.ContainsAny(kind, "QScs") {
		line += " "
	}
	s.feed(line)
	if s.restarts && s.listing == nil { // a restart makes an earlier listing useless
		s.restart()
		s.withoutEvents()
	}
}

func (s *scenario) command(line string) {
	command, rest, _ := strings.Cut(line, " ")
	words := strings.Fields(rest)
	switch command {
	case "config":
		s.configure(rest)
	case "listing":
		s.listing = new(s.end)
	case "snapshot":
		s.arrive(words)
	case "run":
		s.expectRun(words[0], words[1:])
	case "usage":
		s.expectUsage(words[0], words[1:])
	case "reject":
		testenv.Contains(s.t, s.place+": "+s.next(), ": reject ", rest)
	default:
		s.t.Fatalf("%s: %q is neither a record nor a command", s.place, command)
	}
}

func (s *scenario) arrive(listed []string) {
	var jobs []job.Live
	for _, text := range listed {
		parts := strings.Split(text, ",")
		jobs = append(jobs, job.Live{ID: parts[0], User: parts[1], State: job.State(parts[2])})
	}
	s.snapshot(*s.listing, jobs)
	s.listing = nil
}

// next takes the oldest message that has not been expected yet.
func (s *scenario) next() string {
	if len(s.output) == 0 {
		s.t.Fatalf("%s: nothing has come", s.place)
	}
	message := s.output[0]
	s.output = s.output[1:]
	return message
}

func (s *scenario) expectNothing() {
	if len(s.output) > 0 {
		s.t.Fatalf("%s: before this line came, unexpected: %s", s.place, s.output[0])
	}
}

func (s *scenario) expectRun(id string, expected []string) {
	message := s.next()
	fields, err := document.Decode([]byte(message))
	if err != nil {
		s.t.Fatalf("%s: instead of a run came: %s", s.place, message)
	}
	for _, pair := range append(expected, "job_id="+id) {
		name, want, _ := strings.Cut(pair, "=")
		got := strings.Join(fields.Values(name), "+")
		testenv.Equal(s.t, s.place+": "+name, strings.TrimSuffix(got, ".0"), want)
	}
}

func (s *scenario) expectUsage(user string, expected []string) {
	var usage job.Usage
	for _, u := range s.usage() {
		if u.User == user {
			usage = u
		}
	}
	counts := map[string]int{"running": usage.Running, "suspended": usage.Suspended, "queued": usage.Queued}
	wanted := map[string]string{"running": "0", "suspended": "0", "queued": "0"}
	for _, pair := range expected {
		name, want, _ := strings.Cut(pair, "=")
		wanted[name] = want
	}
	for name, want := range wanted {
		got := strconv.FormatFloat(usage.Resources[name], 'f', -1, 64)
		if count, isCount := counts[name]; isCount {
			got = strconv.Itoa(count)
		}
		testenv.Equal(s.t, s.place+": "+name, got, want)
	}
}
