package document

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
)

// draft is a document being written. Appending JSON directly costs a fraction of a map and encoding/json.
type draft struct {
	json      []byte
	resources []resource
	// index finds a resource by its key, and taken holds the fields that the site's names have got.
	index map[string]int
	taken map[string]bool
}

func newDraft() *draft {
	return &draft{json: make([]byte, 0, 4096), index: map[string]int{}, taken: map[string]bool{}}
}

// reset empties the draft, and reports whether it is small enough to keep.
func (d *draft) reset() bool {
	small := len(d.json) < 16<<10
	d.json, d.resources = d.json[:0], d.resources[:0]
	clear(d.index)
	clear(d.taken)
	return small
}

// key begins a member. The name must need no escaping.
func (d *draft) key(name string) {
	if d.json[len(d.json)-1] != '{' {
		d.json = append(d.json, ',')
	}
	d.json = append(append(append(d.json, '"'), name...), '"', ':')
}

func (d *draft) text(name, value string) {
	d.key(name)
	d.json = jsonappend.String(d.json, value)
}

func (d *draft) integer(name string, value int64) {
	d.key(name)
	d.json = strconv.AppendInt(d.json, value, 10)
}

// number writes a whole value without a point.
func (d *draft) number(name string, value float64) {
	if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
		d.integer(name, int64(value))
	} else {
		d.float(name, value)
	}
}

// float writes 2.0 for two, as EDH does, so that readers which guess a type from the first value guess well.
func (d *draft) float(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	d.key(name)
	format, start := byte('f'), len(d.json)
	if math.Abs(value) >= 1e16 {
		format = 'e'
	}
	d.json = strconv.AppendFloat(d.json, value, format, -1, 64)
	if !bytes.ContainsAny(d.json[start:], ".e") {
		d.json = append(d.json, ".0"...)
	}
}

func (d *draft) list(name string, values []string) {
	d.key(name)
	d.json = append(d.json, '[')
	for i, value := range values {
		if i > 0 {
			d.json = append(d.json, ',')
		}
		d.json = jsonappend.String(d.json, value)
	}
	d.json = append(d.json, ']')
}

// lastSecond ends the year 9999, after which a date has no ISO form.
const lastSecond = 253402300799

func isTime(seconds int64) bool { return 0 < seconds && seconds <= lastSecond }

func (d *draft) iso(name string, seconds int64) {
	if seconds == 0 || isTime(seconds) {
		d.key(name)
		d.json = append(appendISO(append(d.json, '"'), seconds), '"')
	}
}

func appendISO(buf []byte, seconds int64) []byte {
	// The library has a fast path for RFC 3339, which is this form and a Z.
	buf = time.Unix(seconds, 0).UTC().AppendFormat(buf, time.RFC3339)
	return buf[:len(buf)-1]
}
