// Package jsonappend writes JSON values straight into a buffer. Events and job
// documents use it because encoding/json would take nine tenths of their time.
package jsonappend

import (
	"encoding/json"
	"strconv"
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

// Float appends the shortest decimal that reads back as f, which must be finite.
func Float(buf []byte, f float64) []byte { return strconv.AppendFloat(buf, f, 'f', -1, 64) }
