package accounting

import (
	"regexp"
	"strings"
)

// isWhole looks for what the server writes last in a record that describes a job.
func (r *Record) isWhole(text string) bool {
	if r.openQuote != 0 {
		return false
	}
	if !r.describesJob() {
		return true
	}
	switch r.Type {
	case 'Q', 'S', 'c', 's':
		return strings.HasSuffix(text, " ") || strings.HasPrefix(r.Attrs[len(r.Attrs)-1].Key, assigned)
	case 'E', 'R':
		return r.Attrs.Get("end") != ""
	case 'u', 'e':
		return r.Attrs.Get("session") != "" || r.Attrs.Get("run_count") != ""
	}
	return true
}

// isUsable is a milder test, for a record whose rest has not come: an editor may have trimmed its last blank.
func (r *Record) isUsable() bool {
	closesRun := r.describesJob() && (r.Type == 'E' || r.Type == 'R')
	return !r.inAccount && (!closesRun || r.Attrs.Get("end") != "" || r.Attrs.Get("Exit_status") != "")
}

func (r *Record) describesJob() bool { return len(r.Attrs) > 0 && r.Attrs[0].Key == "user" }

var header = regexp.MustCompile(`\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];`)

// recordAfterZeros finds a record that follows the zeros that a crash can leave. It is 0 if there is none.
func recordAfterZeros(line string) int {
	if strings.IndexByte(line, 0) < 0 {
		return 0
	}
	after := strings.LastIndexByte(strings.TrimRight(line, "\x00"), 0) + 1
	if _, ok := parseStamp(line[after:]); !ok {
		return 0
	}
	return after
}

// secondRecord finds a record that begins in the middle of a line. It is 0 if there is none.
func secondRecord(line string) int {
	const headerSemicolons = 3
	if line == "" || strings.Count(line, ";") <= headerSemicolons && hasStamp(line) {
		return 0
	}
	match := header.FindStringIndex(line[1:])
	if match == nil {
		return 0
	}
	start := 1 + match[0]
	if strings.ContainsAny(line[:start], `"'`) { // a stamp holds a blank, so in a user's text it comes after a quote
		return 0
	}
	return start
}

// JobIDIn returns what stands in the place of a job's id in a line that may be damaged, or "".
func JobIDIn(line string) string {
	fields := strings.SplitN(line, ";", 4)
	if len(fields) < 3 {
		return ""
	}
	return fields[2]
}
