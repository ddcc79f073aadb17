package logfile

import (
	"hash/crc32"

	"github.com/qstream-hpc/qstream/internal/wire"
)

// Digest sums up a stretch of a log, so that two copies can be compared without having both at hand.
type Digest struct {
	// From and Next are the offsets between which its whole lines lie. Tail is the length of what follows them.
	From, Next int64
	Tail       int64
	// sums has for each line the checksum of all up to there.
	sums []uint32
	// Oversize has the offsets of lines of which only the length counts, since their text is not kept whole.
	Oversize map[int64]bool
}

// Add takes the next line. One that it has had before changes nothing.
func (d *Digest) Add(line *wire.Line) {
	if line.Offset < d.Next {
		return
	}
	if line.Kind == wire.KindTail {
		d.Tail = max(d.Tail, int64(len(line.Text)))
		return
	}
	if line.Kind == wire.KindOversize {
		if d.Oversize == nil {
			d.Oversize = map[int64]bool{}
		}
		d.Oversize[line.Offset] = true
	}
	var sum uint32
	if len(d.sums) > 0 {
		sum = d.sums[len(d.sums)-1]
	}
	if !d.Oversize[line.Offset] {
		sum = crc32.Update(sum, crc32.IEEETable, line.Text)
	}
	d.sums = append(d.sums, sum)
	d.Next = line.End().Offset
	d.Tail = 0
}

// Lines is the number of whole lines.
func (d *Digest) Lines() int { return len(d.sums) }

// BeginsWith reports whether another digest is of this one's first lines, or of all of them.
func (d *Digest) BeginsWith(other *Digest) bool {
	last := other.Lines() - 1
	return d.From == other.From && other.Lines() <= d.Lines() && (last < 0 || d.sums[last] == other.sums[last])
}

// HasLinesOf reports whether two digests are of the same whole lines.
func (d *Digest) HasLinesOf(other *Digest) bool {
	return d.Next == other.Next && d.Lines() == other.Lines() && d.BeginsWith(other)
}
