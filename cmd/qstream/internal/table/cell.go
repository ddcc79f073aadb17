package table

import (
	"fmt"
	"strings"
)

// Clip cuts a text that has more than so many bytes, between two characters, and shows that it has.
func Clip(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// Duration is as PBS writes it.
func Duration(seconds int64) string {
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}
