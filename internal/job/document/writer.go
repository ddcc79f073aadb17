package document

import (
	"bytes"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/lib/jsonappend"
)

// writer appends a document's fields to its JSON, which costs a fraction of a map and encoding/json.
type writer struct {
	json []byte
	// taken holds the names that attributes and resources have got.
	taken map[string]bool
}

var writers = sync.Pool{New: func() any { return &writer{taken: map[string]bool{}} }}

// A writer that has grown beyond this for one odd job is not used again.
const largestReused = 16 << 10

func newWriter() *writer {
	w := writers.Get().(*writer)
	w.json = append(w.json[:0], '{')
	clear(w.taken)
	return w
}

// finish returns the document. The writer must not be used after it.
func (w *writer) finish() []byte {
	w.endObject()
	document := bytes.Clone(w.json)
	if len(document) < largestReused {
		writers.Put(w)
	}
	return document
}

// key begins a field. The name must need no escaping.
func (w *writer) key(name string) {
	if w.json[len(w.json)-1] != '{' {
		w.json = append(w.json, ',')
	}
	w.json = append(w.json, '"')
	w.json = append(w.json, name...)
	w.json = append(w.json, `":`...)
}

func (w *writer) beginObject(name string) {
	w.key(name)
	w.json = append(w.json, '{')
}

func (w *writer) endObject() { w.json = append(w.json, '}') }

func (w *writer) text(name, value string) {
	w.key(name)
	w.json = jsonappend.String(w.json, value)
}

func (w *writer) integer(name string, value int64) {
	w.key(name)
	w.json = strconv.AppendInt(w.json, value, 10)
}

// number writes a whole value without a point.
func (w *writer) number(name string, value float64) {
	if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
		w.integer(name, int64(value))
	} else {
		w.float(name, value)
	}
}

// float writes 2.0 for two, as EDH does, so that readers which guess a type from the first value guess well.
func (w *writer) float(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	format := byte('f')
	if math.Abs(value) >= 1e16 {
		format = 'e'
	}
	w.key(name)
	start := len(w.json)
	w.json = strconv.AppendFloat(w.json, value, format, -1, 64)
	if !bytes.ContainsAny(w.json[start:], ".e") {
		w.json = append(w.json, ".0"...)
	}
}

func (w *writer) list(name string, values []string) {
	w.key(name)
	w.json = append(w.json, '[')
	for i, value := range values {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.json = jsonappend.String(w.json, value)
	}
	w.json = append(w.json, ']')
}

// iso leaves out a number that cannot be a time.
func (w *writer) iso(name string, seconds int64) {
	if seconds != 0 && !job.IsTime(seconds) {
		return
	}
	w.key(name)
	w.json = append(w.json, '"')
	w.json = appendISO(w.json, seconds)
	w.json = append(w.json, '"')
}

func appendISO(buf []byte, seconds int64) []byte {
	// The library has a fast path for RFC 3339, which is this form and a Z.
	buf = time.Unix(seconds, 0).UTC().AppendFormat(buf, time.RFC3339)
	return buf[:len(buf)-1]
}
