package lookup

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// spelling has a number, an index as PBS or Torque writes it, and a server. qstat cuts a long name short with a star.
var spelling = regexp.MustCompile(`^0*(\d{1,12})(?:\[0*(\d*)\]|-0*(\d+))?(?:\.([\w.:-]*)\*?)?(?:@([\w.:-]+))?$`)

// outputFile is the name that PBS gives to one: mesh.o123, or mesh.e123.4 for a subjob.
var outputFile = regexp.MustCompile(`^[^.]*\D[^.]*\.[oe](\d+)(?:[.-](\d+))?$`)

// ID is a job's, as a user has given it.
type ID struct {
	Number string
	// Index is that of a subjob. It is empty for a plain job, and for a whole array.
	Index string
	// Server may be empty, or cut short.
	Server string
}

// ParseID takes 123, 123.server, 123[], 123[4].server.example.org@server, Torque's 123-4, and mesh.o123.
func ParseID(text string) (ID, error) {
	bare := strings.Trim(strings.ReplaceAll(text, `\`, ""), " \t\r\n'\"#,;")
	if !spelling.MatchString(bare) {
		bare = outputFile.ReplaceAllString(bare, "$1[$2]")
	}
	parts := spelling.FindStringSubmatch(bare)
	if parts == nil {
		const format = "%.60q is not a job's id; write it as qsub gave it, as in 123.server, 123 or 123[4]"
		return ID{}, fmt.Errorf(format, text)
	}
	id := ID{Number: parts[1], Index: cmp.Or(parts[2], parts[3]), Server: strings.TrimSuffix(parts[4], ".")}
	if id.Index == "" && strings.Contains(bare, "[0") {
		id.Index = "0"
	}
	return id, nil
}

func (id ID) String() string {
	if id.Index == "" {
		return id.Number
	}
	return id.Number + "[" + id.Index + "]"
}

// indexOf is that of a logged id, or empty.
func indexOf(loggedID string) string {
	parsed, _ := ParseID(job.ShortID(loggedID)) // one that is no id has no index
	return parsed.Index
}

// covers reports whether a logged id is of the job that is asked for, or of its array.
func (id ID) covers(loggedID string) bool {
	index := indexOf(loggedID)
	return job.NumberOf(loggedID) == id.Number && (id.Index == "" || index == "" || index == id.Index)
}

// fitsServer compares as much of the names as both have.
func (id ID) fitsServer(loggedID string) bool {
	_, server, _ := strings.Cut(strings.ToLower(loggedID), ".")
	asked := strings.ToLower(id.Server)
	return strings.HasPrefix(server, asked) || strings.HasPrefix(asked, server+".")
}
