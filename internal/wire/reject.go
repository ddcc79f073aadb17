package wire

import (
	"fmt"

	"github.com/qstream-hpc/qstream/schemas"
)

// Excerpt is as much of a line or document as a reject carries.
func Excerpt(text []byte) string { return string(text[:min(len(text), 64<<10)]) }

// Describe says in one line of a terminal what was rejected, and why.
func Describe(reject schemas.Reject) string {
	if reject.File == "" {
		return fmt.Sprintf("%s: %.80q", reject.Reason, reject.Line)
	}
	return fmt.Sprintf("%s, byte %d: %s: %.80q", reject.File, reject.Offset, reject.Reason, reject.Line)
}
