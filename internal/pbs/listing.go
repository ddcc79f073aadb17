package pbs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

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

// ReadListing reads what qstat -f -F json prints, with its times in UTC. It keeps no job's environment.
//
// It goes by lines, and not through a JSON parser. qstat puts each member on a line of its
// own, and one user's job called nan, or a backslash in a value, makes the whole invalid JSON.
func ReadListing(listing io.Reader) ([]job.Live, error) {
	var r listingReader
	lines := bufio.NewScanner(listing)
	lines.Buffer(nil, 8*accounting.MaxRecordBytes)
	for number := 1; lines.Scan(); number++ {
		if err := r.take(strings.TrimSuffix(strings.TrimSpace(lines.Text()), ",")); err != nil {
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

// notePlaces marks the jobs that qorder or qmove has put out of their user's order of submission.
// The order of the listing is the server's, and unlike queue_rank it is not only for managers.
func notePlaces(listed []job.Live) {
	pending := map[string][]*job.Live{}
	for i := range listed {
		if j := &listed[i]; j.IsPending() {
			pending[j.User] = append(pending[j.User], j)
		}
	}
	for _, jobs := range pending {
		places := make([]job.Submission, len(jobs))
		for i, j := range jobs {
			places[i] = j.Submission()
		}
		slices.SortFunc(places, job.Submission.Compare)
		for i, j := range jobs {
			if places[i] != j.Submission() {
				j.InPlaceOf = places[i]
			}
		}
	}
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
	skipping   int
	attributes map[string]string
	resources  job.Amounts
	jobs       []job.Live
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
		if r.path = append(r.path, name); depth == inJobs {
			r.attributes, r.resources = map[string]string{}, nil
		}
	case line == "}":
		if depth == inJob && r.path[inJobs-1] == "Jobs" {
			if err := r.finishJob(r.path[inJob-1]); err != nil {
				return err
			}
		}
		r.path, r.closed = r.path[:depth-1], depth == inListing
	case depth == inListing:
		r.namesServer = r.namesServer || name == "pbs_server"
	case depth == inJobs:
		return errors.New("expected a job")
	case depth == inJob:
		r.attributes[name] = unquote(value)
	case depth == inAttribute && r.path[inAttribute-1] == "Resource_List":
		r.addResource(name, unquote(value))
	}
	return nil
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

var objectAttributes = []string{"Resource_List", "Variable_List", "resources_used", "resource_released_list", "estimated"}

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

func (r *listingReader) addResource(name, text string) {
	if name == "select" {
		r.attributes["select"] = text
	}
	if value, unit, ok := accounting.Quantity(text); ok && unit != accounting.Seconds {
		r.resources = append(r.resources, job.Amount{Name: strings.Clone(name), Value: value})
	}
}

func (r *listingReader) finishJob(id string) error {
	get := func(name string) string { return strings.Clone(r.attributes[name]) }
	owner, _, _ := strings.Cut(get("Job_Owner"), "@")
	j := job.Live{
		ID: strings.Clone(id), User: cmp.Or(get("euser"), owner), Group: get("egroup"), Project: get("project"),
		Queue: get("queue"), Select: get("select"), Resources: r.resources,
		Subjobs: accounting.ArraySize(get("array_indices_remaining")),
	}
	j.Priority, _ = strconv.Atoi(get("Priority")) // one that is unset is 0
	if created, err := time.Parse(time.ANSIC, get("ctime")); err == nil {
		j.Created = created.Unix()
	}
	switch state := get("job_state"); state {
	case "F", "M", "X":
		return nil
	case "R", "E":
		j.State = job.Running
	case "S", "U":
		j.State, j.Released = job.Suspended, get("resources_released")
	case "Q", "B", "H", "W", "T":
		if _, isSubjob := accounting.ParentOf(id); isSubjob {
			return nil // its parent counts it
		}
		j.State = job.Held
		if (state == "Q" || state == "B") && cmp.Or(get("Hold_Types"), "n") == "n" && get("queue_type") != "R" {
			j.State = job.Queued
		}
		if get("Hold_Types") == "s" { // held for nothing but its dependencies
			j.Awaits, _ = accounting.ParseDepend(get("depend"))
		}
	default:
		return fmt.Errorf("job %.40q has the unknown state %.10q", id, state)
	}
	if j.User == "" {
		return fmt.Errorf("job %.40q has no owner", id)
	}
	if j.IsArray() && (j.State == job.Running || j.State == job.Suspended) {
		return nil // a parent that is exiting holds nothing
	}
	r.jobs = append(r.jobs, j)
	return nil
}
