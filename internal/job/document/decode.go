package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/schemas"
)

// Fields is a job document, of which each field is decoded only when it is asked for.
//
// It is not a struct: encoding/json ignores case, and would take a site's resource "Cost" for our "cost".
type Fields map[string]json.RawMessage

// Decode reads a job document. The other public messages begin with the same fields, so it reads those too.
func Decode(data []byte) (Fields, error) {
	var fields Fields
	err := json.Unmarshal(data, &fields)
	return fields, err
}

// Envelope says where the message came from. It fails if one of these fields has the wrong type,
// but reads the others even then, as encoding/json does for a struct.
func (f Fields) Envelope() (schemas.Envelope, error) {
	var e schemas.Envelope
	err := errors.Join(
		f.Read("schema_version", &e.SchemaVersion),
		f.Read("cluster", &e.Cluster),
		f.Read("scheduler", &e.Scheduler),
		f.Read("stream", &e.Stream),
		f.Read("seq", &e.Seq),
	)
	return e, err
}

// Read decodes a field into a pointer, unless the field is absent.
func (f Fields) Read(name string, into any) error {
	raw, present := f[name]
	if !present {
		return nil
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Number returns a field's value, and whether it is a number.
func (f Fields) Number(name string) (float64, bool) {
	n, err := strconv.ParseFloat(string(f[name]), 64)
	return n, err == nil
}

// Text returns a string's value, the JSON of any other field, or "" for one that is absent.
func (f Fields) Text(name string) string {
	var text string
	if json.Unmarshal(f[name], &text) != nil {
		return string(f[name])
	}
	return text
}

// Values spells a field: nothing if it is absent, and each item if it is a list.
// A name such as requested.ncpus reaches into an object.
func (f Fields) Values(name string) []string {
	if outer, inner, nested := strings.Cut(name, "."); nested {
		object, _ := Decode(f[outer]) // anything but an object has no such member
		return object.Values(inner)
	}
	raw, present := f[name]
	if !present {
		return nil
	}
	var list []string
	if raw[0] == '[' && json.Unmarshal(raw, &list) == nil {
		return list
	}
	return []string{f.Text(name)}
}

// Names are those of all the fields that have a value, in no order. One in an object is spelt as for Values.
func (f Fields) Names() (names []string) {
	for name, value := range f {
		if value[0] != '{' {
			names = append(names, name)
			continue
		}
		members, _ := Decode(value) // it was decoded once, as part of the document
		for _, member := range members.Names() {
			names = append(names, name+"."+member)
		}
	}
	return names
}

var digestSeed = maphash.MakeSeed()

// Digest is the same, within one process, for documents that say the same of a run.
// It ignores the order of the fields, and the envelope, which tells only where a document came from.
func (f Fields) Digest() (digest uint64) {
	type field struct{ name, value string }
	for name, value := range f {
		switch name {
		case "schema_version", "cluster", "scheduler", "stream", "seq":
		default:
			digest += maphash.Comparable(digestSeed, field{name, string(value)})
		}
	}
	return digest
}
