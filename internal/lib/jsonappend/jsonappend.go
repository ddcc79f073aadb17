// Package jsonappend writes JSON strings straight into a buffer. Events and job
// documents use it because encoding/json would take nine tenths of their time.
package jsonappend

import (
	"encoding/json"
	"strings"
)

var needsEscape = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\' || c >= 0x80
	}
	return table
}()

// String appends s in quotes.
func String(buf []byte, s string) []byte {
	for i := range len(s) {
		if needsEscape[s[i]] {
			quoted, _ := json.Marshal(s) // a string cannot fail
			return append(buf, quoted...)
		}
	}
	buf = append(buf, '"')
	buf = append(buf, s...)
	return append(buf, '"')
}

// IsPlain reports whether String would append s as it is. It is quick on long texts.
func IsPlain(s string) bool {
	if strings.Contains(s, `"`) || strings.Contains(s, `\`) {
		return false
	}
	// Eight bytes at a time. One that is not ASCII has its high bit set, and a
	// control character has that bit set once a blank is subtracted from it.
	const eachByte = 0x0101010101010101
	var bits uint64
	for ; len(s) > 8; s = s[8:] {
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		bits |= word | (word - ' '*eachByte)
	}
	for i := range len(s) {
		bits |= uint64(s[i] | (s[i] - ' '))
	}
	return bits&(0x80*eachByte) == 0
}
