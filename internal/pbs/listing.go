package pbs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
)

var errCutListing = errors.New("the listing of jobs is cut short")

// Jobs lists the server's live jobs. It fails rather than return a part of them.
func (c *Client) Jobs(ctx context.Context) (jobs []job.Live, err error) {
	err = c.Stream(ctx, func(listing io.Reader) (err error) {
		jobs, err = ReadListing(listing)
		return err
	}, "qstat", "-f", "-t", "-F", "json")
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

// Job lists one live job, whose id has passed CheckID.
func (c *Client) Job(ctx context.Context, id string) (*job.Live, error) {
	var jobs []job.Live
	err := c.Stream(ctx, func(listing io.Reader) (err error) {
		jobs, err = ReadListing(listing)
		return err
	}, "qstat", "-f", "-F", "json", id)
	if err != nil {
		return nil, err
	}
	if len(jobs) != 1 {
		return nil, fmt.Errorf("the server lists no live job %s", id)
	}
	return &jobs[0], nil
}

// ReadListing reads what qstat -f -F json prints, with its times in UTC. It keeps no job's environment.
//
// It goes by lines, and not through a JSON parser. qstat puts each member on a line of its
// own, and one user's job called nan, or a backslash in a value, makes the whole invalid JSON.
func ReadListing(listing io.Reader) ([]job.Live, error) {
	var r listingReader
	lines := bufio.NewScanner(listing)
	lines.Buffer(nil, 8*accounting.MaxRecordBytes)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSuffix(strings.TrimSpace(lines.Text()), ",")
		if err := r.take(line); err != nil {
			return nil, fmt.Errorf("line %d of the listing of jobs: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading the listing of jobs: %w", err)
	}
	if !r.closed || !r.namesServer {
		return nil, errCutListing
	}
	notePlaces(r.jobs)
	return r.jobs, nil
}

// The depths of a listing's objects.
const (
	inListing = iota + 1
	inJobs
	inJob
	inAttribute
)

type listingReader struct {
	// path has the name of each open object.
	path                []string
	closed, namesServer bool
	// skipping counts the open brackets of a value that is being passed over.
	skipping int
	current  listedJob
	jobs     []job.Live
}

func (r *listingReader) take(line string) error {
	name, value, isMember := strings.Cut(strings.TrimPrefix(line, `"`), `":`)
	value = strings.TrimSpace(value)
	switch depth := len(r.path); {
	case line == "":
	case r.skipping > 0:
		r.skipping += openBrackets(line)
	case depth >= inJob && isMember && isUsersJSON(depth, name, value):
		r.skipping = openBrackets(value)
	case depth == 0 && (line != "{" || r.closed):
		return errors.New("this is not what qstat -F json prints")
	case line == "{", isMember && value == "{":
		r.openObject(name)
	case line == "}":
		return r.closeObject()
	case depth == inListing:
		r.namesServer = r.namesServer || name == "pbs_server"
	case depth == inJobs:
		return errors.New("expected a job")
	case depth == inJob:
		r.current.attributes[name] = unquote(value)
	case depth == inAttribute && r.path[inAttribute-1] == "Resource_List":
		r.current.addResource(name, unquote(value))
	case depth == inAttribute && r.path[inAttribute-1] == "estimated":
		r.current.attributes["estimated."+name] = unquote(value)
	}
	return nil
}

func (r *listingReader) openObject(name string) {
	r.path = append(r.path, name)
	if len(r.path) == inJob {
		r.current = listedJob{id: name, attributes: map[string]string{}}
	}
}

func (r *listingReader) closeObject() error {
	depth := len(r.path)
	isJob := depth == inJob && r.path[inJobs-1] == "Jobs"
	r.path = r.path[:depth-1]
	r.closed = depth == inListing
	if !isJob {
		return nil
	}
	live, counts, err := r.current.live()
	if counts {
		r.jobs = append(r.jobs, live)
	}
	return err
}

// isUsersJSON recognises text that a user gave, and that qstat prints as JSON because it parses as such.
// It can hold any names at any depth, so none of it may be taken for the job's own attributes.
func isUsersJSON(depth int, name, value string) bool {
	if strings.HasPrefix(value, "[") {
		return true
	}
	// The strings in an attribute's own object may be wrongly escaped, so that is read by lines like the rest.
	return strings.HasPrefix(value, "{") && (depth > inJob || !slices.Contains(objectAttributes, name))
}

var objectAttributes = []string{
	"Resource_List", "Variable_List", "resources_used", "resource_released_list", "estimated",
}

// openBrackets is how many more brackets a line of JSON opens than it closes.
func openBrackets(line string) (open int) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			open++
		case c == ']' || c == '}':
			open--
		}
	}
	return open
}

// unquote leaves escapes alone. What we keep has none that matter, and qstat's may be wrong.
func unquote(value string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`), `\"`, `"`)
}
