package job

import "strings"

// ShortID is an id up to its first dot: 17, or 18[1].
func ShortID(id string) string {
	short, _, _ := strings.Cut(id, ".")
	return short
}

// IsArrayParent reports whether an id is like 12[].host. A parent never runs.
func IsArrayParent(id string) bool { return strings.Contains(id, "[]") }

// ParentOf returns 12[].host for the subjob 12[3].host.
func ParentOf(id string) (parent string, isSubjob bool) {
	number, rest, _ := strings.Cut(id, "[")
	index, server, closed := strings.Cut(rest, "]")
	if !closed || index == "" {
		return "", false
	}
	return number + "[]" + server, true
}

// NumberOf is what a job, an array and its subjobs share: the 12 of 12.host, 12[].host and 12[3].host.
func NumberOf(id string) string { return id[:digits(id)] }
