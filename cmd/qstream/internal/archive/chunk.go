package archive

import (
	"bytes"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors"
)

const (
	// chunkRuns is the unit in which old runs are let go.
	chunkRuns = 1 << 15
	// longestName bounds what is kept of a job's, whose length is up to users.
	longestName = 200
	// separator is in no value, since PBS's are C strings.
	separator = "\x00"
)

// chunk has runs that were closed one after another. A million must fit in little memory and cost the
// garbage collector no time, so a run has no pointer, and the values that runs share are kept once.
type chunk struct {
	runs []run
	// profiles has each combination of the fields' values, joined by separator.
	profiles []string
	// places finds a profile while the chunk is being filled.
	places map[string]uint16
	// names has each run's job id and name, and a separator after both. Sealing compresses it.
	names    []byte
	mentions mentions
	// span covers the runs from their starts to their ends.
	span job.Span
}

type run struct {
	report.Figures
	// booked is the end, as far as that can be true.
	booked  int64
	name    uint32
	profile uint16
	// isReplaced marks one of which there is a later version.
	isReplaced bool
}

func newChunk() *chunk {
	return &chunk{places: map[string]uint16{}, span: job.Span{From: job.Always.To, To: job.Always.From}}
}

func (c *chunk) add(version *processors.RunVersion, fields []string) (place int) {
	kept := run{
		Figures: report.FiguresOf(version.Run, version.Bill),
		booked:  version.Booked(),
		name:    uint32(len(c.names)),
		profile: c.placeOf(profileOf(version, fields)),
	}
	c.names = append(c.names, job.ShortID(version.JobID)+separator+nameOf(version.Run)+separator...)
	c.span.From = min(c.span.From, kept.start())
	c.span.To = max(c.span.To, kept.booked)
	c.runs = append(c.runs, kept)
	return len(c.runs) - 1
}

func (r *run) start() int64 { return r.booked - int64(max(r.Seconds, 0)) }

func nameOf(run *job.Run) string {
	name := strings.ReplaceAll(run.Attrs.Get("jobname"), separator, "")
	return table.Clip(name, longestName)
}

func profileOf(version *processors.RunVersion, fields []string) string {
	values := make([]string, len(fields))
	for i, field := range fields {
		switch {
		case field != unpricedReason:
			values[i] = strings.Join(version.View.Values(field), "+")
		case version.Bill.Unpriced != nil: // the view would write the whole document for it
			values[i] = version.Bill.Unpriced.Error()
		}
		values[i] = strings.ReplaceAll(values[i], separator, "\ufffd")
	}
	return strings.Join(values, separator)
}

func (c *chunk) placeOf(profile string) uint16 {
	place, found := c.places[profile]
	if !found {
		place = uint16(len(c.profiles))
		c.places[profile] = place
		c.profiles = append(c.profiles, profile)
	}
	return place
}

// seal gives up the room that was kept for growing.
func (c *chunk) seal() {
	c.places = nil
	c.runs = append([]run(nil), c.runs...)
	c.names = bytes.Clone(s2.EncodeBetter(nil, c.names))
	c.mentions.seal()
}

func valuesOf(profile string) []string { return strings.Split(profile, separator) }

func (c *chunk) plainNames() []byte {
	if isSealed := c.places == nil; !isSealed {
		return c.names
	}
	plain, _ := s2.Decode(nil, c.names) // it has never left memory
	return plain
}

// idAndName takes the plain names of the run's chunk.
func (r *run) idAndName(names []byte) (id, name string) {
	idBytes, rest, _ := bytes.Cut(names[r.name:], []byte(separator))
	nameBytes, _, _ := bytes.Cut(rest, []byte(separator))
	return string(idBytes), string(nameBytes)
}
