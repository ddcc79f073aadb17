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
	Lines      int64
	CRC        uint32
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
	if !d.Oversize[line.Offset] {
		d.CRC = crc32.Update(d.CRC, crc32.IEEETable, line.Text)
	}
	d.Next = line.End().Offset
	d.Tail = 0
	d.Lines++
}

// HasLinesOf reports whether two digests are of the same whole lines.
func (d *Digest) HasLinesOf(other *Digest) bool {
	return d.From == other.From && d.Next == other.Next && d.Lines == other.Lines && d.CRC == other.CRC
}
