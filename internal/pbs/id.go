package pbs

import (
	"fmt"
	"regexp"
	"strings"
)

var jobID = regexp.MustCompile(`^[0-9]{1,12}(?:\[\])?(?:\.([A-Za-z0-9][A-Za-z0-9._-]{0,254}(?::[0-9]{1,5})?))?$`)

// CheckID accepts the id of a job or an array's parent, if it belongs to server, which is PBS_SERVER.
//
// Users can write into the log, so an id from there could be an option, or name
// another host, to which qalter would connect. Without a server only the form is checked.
func CheckID(id, server string) error {
	match := jobID.FindStringSubmatch(id)
	if match == nil {
		return fmt.Errorf("%q is not the id of a job or an array", id)
	}
	host, _, _ := strings.Cut(server, ":")
	short, _, _ := strings.Cut(host, ".")
	for _, ours := range []string{"", server, host, short} {
		if server == "" || strings.EqualFold(match[1], ours) {
			return nil
		}
	}
	return fmt.Errorf("job %s belongs to another server than %s", id, server)
}
