package wire_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/schemas"
)

func TestALineEndsAfterItsNewlineIfItHasOne(t *testing.T) {
	ends := map[wire.Kind]int64{wire.KindLine: 104, wire.KindTail: 103, wire.KindOversize: 151, wire.KindAdopted: 100}
	for kind, want := range ends {
		line := wire.Line{Position: job.Position{File: "f", Offset: 100}, Kind: kind, Text: []byte("abc"), Length: 50}
		testenv.Equal(t, string(kind), line.End(), job.Position{File: "f", Offset: want})
	}
}

func TestAPrivateMessageHasItsStoredForm(t *testing.T) {
	const stored = `{"version":1,"body":{"cluster":"hpc1","scheduler":"pbs","resend":true}}`
	notice := wire.Notice{Source: job.Source{Cluster: "hpc1", Scheduler: "pbs"}, Resend: true}
	encoded, err := wire.Encode(notice)
	testenv.Must(t, err)
	testenv.Equal(t, "encoded", string(encoded), stored)
	decoded, err := wire.Decode[wire.Notice]([]byte(stored))
	testenv.Must(t, err)
	testenv.Equal(t, "decoded", decoded, notice)
}

func TestANewerFormatIsToldFromAnUnreadableMessage(t *testing.T) {
	for message, isNewer := range map[string]bool{
		`{"version":2,"body":{}}`: true,
		`{"body":[],"version":2}`: true,
		`{"version":1,"body":[]}`: false,
		`no JSON`:                 false,
	} {
		_, err := wire.Decode[wire.Notice]([]byte(message))
		if err == nil || errors.As(err, &wire.NewerFormatError{}) != isNewer {
			t.Errorf("%s: got %v", message, err)
		}
	}
	testenv.Equal(t, "the message", wire.NewerFormatError{Version: 2}.Error(),
		"a message has format version 2, and this release reads up to 1; upgrade this copy of qstream")
}

func lengths[T any](parts [][]T) (all []int) {
	for _, part := range parts {
		all = append(all, len(part))
	}
	return all
}

func TestAPartEndsWithTheJobThatTakesItPastHalfAMegabyte(t *testing.T) {
	// Each of these is about 200 kB.
	for name, large := range map[string]job.Live{
		"select":       {Select: strings.Repeat("x", 200_000)},
		"released":     {Released: strings.Repeat("x", 200_000)},
		"resources":    {Resources: make(job.Amounts, 8000)},
		"dependencies": {Awaits: make([]job.Dependency, 3000)},
	} {
		testenv.Equal(t, name, lengths(wire.Parts(slices.Repeat([]job.Live{large}, 7))), []int{3, 3, 1})
		testenv.Equal(t, name+" by pointer", lengths(wire.Parts(slices.Repeat([]*job.Live{&large}, 6))), []int{3, 3})
	}
	testenv.Equal(t, "no jobs", lengths(wire.Parts([]job.Live{})), []int{0})
}

func TestProgressIsCurrentForThreeSeconds(t *testing.T) {
	progress := wire.Progress{Current: time.Unix(100, 0)}
	testenv.Equal(t, "just under", progress.IsCurrent(time.UnixMilli(102_999)), true)
	testenv.Equal(t, "at three", progress.IsCurrent(time.Unix(103, 0)), false)
}

func TestARejectIsCutToFitAMessageAndATerminal(t *testing.T) {
	testenv.Equal(t, "a short excerpt", wire.Excerpt([]byte("abc")), "abc")
	testenv.Equal(t, "a long one", len(wire.Excerpt(make([]byte, 70_000))), 65536)

	reject := schemas.Reject{Reason: "odd", Line: "\n" + strings.Repeat("x", 100)}
	want := `odd: "\n` + strings.Repeat("x", 79) + `"`
	testenv.Equal(t, "of no file", wire.Describe(reject), want)
	reject.File = "20260901"
	reject.Offset = 12
	testenv.Equal(t, "of a file", wire.Describe(reject), "20260901, byte 12: "+want)
}
