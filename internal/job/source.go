package job

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Source is one PBS server's log. Everything that is ordered, is ordered within a source.
type Source struct {
	Cluster   string `json:"cluster"`
	Scheduler string `json:"scheduler"`
}

// NamePattern is the form of a cluster's or scheduler's name, which becomes part of the names of groups and indices.
var NamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

// IsValid reports whether both names have that form.
func (s Source) IsValid() bool {
	return NamePattern.MatchString(s.Cluster) && NamePattern.MatchString(s.Scheduler)
}

func (s Source) String() string { return s.Cluster + "/" + s.Scheduler }

// FileID names a log file by its first line: that line's stamp, then its hash,
// as in 20261225T173515-0123456789abcdef. So ids sort as the files were written.
// A log that was edited after it was sent is sent again as a further edition, whose id ends in .001, .002 and so on.
type FileID string

// Stamp is the part of the id that orders files.
func (id FileID) Stamp() string {
	stamp, _, _ := strings.Cut(string(id), "-")
	return stamp
}

// Original is the id of a log's first edition.
func (id FileID) Original() FileID {
	original, _, _ := strings.Cut(string(id), ".")
	return FileID(original)
}

// Edition is the id of one of a log's editions, of which the first has the number 0.
func (id FileID) Edition(number int) FileID {
	if number == 0 {
		return id.Original()
	}
	return FileID(fmt.Sprintf("%s.%03d", id.Original(), number))
}

// Began is the stamp, read in a zone. It is the zero time for a file that has none.
func (id FileID) Began(zone *time.Location) time.Time {
	began, _ := time.ParseInLocation("20060102T150405", id.Stamp(), zone)
	return began
}

// IsAfter reports whether a file began later than some time, in whatever zone its stamp is.
func (id FileID) IsAfter(t time.Time) bool {
	const margin = 24 * time.Hour
	return id.Began(time.UTC).Sub(t) > margin
}

// Position is a place between two lines of a source's log. The zero Position is before everything.
type Position struct {
	File FileID `json:"file"`
	// Name is the file's base name when it was read.
	Name string `json:"name"`
	// Offset counts the bytes before this place, after decompression.
	Offset int64 `json:"offset"`
}

// Before reports whether p comes earlier in the log than q.
func (p Position) Before(q Position) bool {
	return p.File < q.File || p.File == q.File && p.Offset < q.Offset
}
