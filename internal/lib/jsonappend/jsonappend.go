// Package jsonappend writes JSON strings straight into a buffer. Events and job
// documents use it because encoding/json would take nine tenths of their time.
package jsonappend

import "encoding/json"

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
