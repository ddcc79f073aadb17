// Package jsonappend writes JSON strings straight into a buffer. Events and job
// documents use it because encoding/json would take nine tenths of their time.
package jsonappend

import (
	"encoding/binary"
	"encoding/json"
)

// String appends s in quotes.
func String(buf []byte, s string) []byte {
	if !IsPlain(s) {
		quoted, _ := json.Marshal(s) // a string cannot fail
		return append(buf, quoted...)
	}
	buf = append(buf, '"')
	buf = append(buf, s...)
	return append(buf, '"')
}

// IsPlain reports whether s is ASCII that can stand between quotes as it is.
func IsPlain(s string) bool {
	for ; len(s) >= 8; s = s[8:] {
		if !arePlain(binary.LittleEndian.Uint64([]byte(s[:8]))) {
			return false
		}
	}
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= 0x80 {
			return false
		}
	}
	return true
}

// arePlain makes that test on eight bytes at once. Subtracting n from a byte of ASCII
// sets its high bit if it is below n, and xor with c makes it zero if it is c.
func arePlain(bytes uint64) bool {
	const each = 0x0101010101010101
	control := bytes - ' '*each
	quote := (bytes ^ '"'*each) - each
	backslash := (bytes ^ '\\'*each) - each
	return (bytes|control|quote|backslash)&(0x80*each) == 0
}
