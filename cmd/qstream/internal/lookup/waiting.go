package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// Queue is a source's waiting jobs, with the policy that orders them.
type Queue struct {
	Source job.Source
	*policy.Queue
	Policy  policy.Settings
	Sharing *policy.Sharing
	Ranking Ranking
}

// Ranking says whether the values on the jobs are qstream's rungs. A site's own script may write the same resource.
type Ranking int

// The values of Ranking.
const (
	// MayRank is for a reader of the logs, which takes values that differ for rungs.
	MayRank Ranking = iota
	Ranks
	DoesNotRank
)

// LookIn finds the job in a queue. It is called after the query has been read, and keeps nothing that can change.
func (s *Search) LookIn(q Queue) {
	for _, id := range s.idsIn(q) {
		if waiting := q.Waiting[id]; waiting != nil {
			found := s.storyOf(q.Source, id, waiting.Created)
			found.described = *waiting
			found.waiting = q.explain(waiting)
			found.waiting.Requested = q.requestOf(found.queued.record.Attrs)
		}
	}
}

// idsIn are those that a queue may have for the job. Going through a long queue takes time, so that is
// done only for a job that no log knows.
func (s *Search) idsIn(q Queue) (ids []string) {
	for _, found := range s.stories {
		id := found.described.ID
		if parent, isSubjob := job.ParentOf(id); isSubjob {
			id = parent
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		return ids
	}
	for id := range q.Waiting {
		if strings.HasPrefix(id, s.ID.Number) && s.ID.covers(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// requestOf leaves out what PBS adds to each job, and the values that order the queue.
func (q Queue) requestOf(attrs job.Attrs) string {
	added := []string{"nodect", "place", q.Policy.Priority.Resource, q.Policy.Owners.Resource}
	var requests []string
	for _, attr := range attrs {
		name, isRequest := strings.CutPrefix(attr.Key, accounting.Requested)
		if isRequest && !slices.Contains(added, name) {
			requests = append(requests, name+"="+attr.Value)
		}
	}
	return strings.Join(requests, ", ")
}

// written is a job with the values that PBS has for it. The scheduler goes by those, whatever they should be.
type written struct {
	*job.Live
	rung, owner int
}

func writtenOn(j *job.Live, settings *policy.Settings) written {
	values := written{Live: j, rung: policy.Unranked}
	if rung, has := j.Resources.Get(settings.Priority.Resource); has {
		values.rung = int(rung)
	}
	if owner, has := j.Resources.Get(settings.Owners.Resource); has {
		values.owner = int(owner)
	}
	return values
}

// compare orders two jobs as qstream's formula does.
func (a written) compare(b written, owners *policy.Owners) int {
	if order := owners.Order(cmp.Compare(a.rung, b.rung), cmp.Compare(b.owner, a.owner)); order != 0 {
		return order
	}
	return a.Place().Compare(b.Place())
}

// InOrder sorts waiting jobs as they will start.
func InOrder(jobs []*job.Live, settings policy.Settings) []*job.Live {
	all := make([]written, len(jobs))
	for i, j := range jobs {
		all[i] = writtenOn(j, &settings)
	}
	slices.SortFunc(all, func(a, b written) int { return a.compare(b, &settings.Owners) })
	for i := range all {
		jobs[i] = all[i].Live
	}
	return jobs
}

// ahead is what starts before a job.
type ahead struct {
	// first is the first job of another user, and users counts those.
	first        written
	users        map[string]bool
	holdersSize  float64
	laterOwnJobs int
	valuesDiffer bool
}

func (q Queue) explain(j *job.Live) *Waiting {
	standing := q.Sharing.StandingOf(j)
	values := writtenOn(j, &q.Policy)
	w := &Waiting{
		Holder: standing.Holder, Measure: q.Sharing.Measure(), Share: q.Sharing.Share(standing.Holder),
		IsOverBudget: standing.IsOverBudget || q.Sharing.IsOverBudgetValue(values.rung),
	}
	for _, usage := range q.Users {
		w.Held += q.Sharing.HeldBy(usage)[standing.Holder]
	}
	before := q.count(values, w)
	if j.State == job.Held {
		w.Place = 0
		w.Reasons = []string{whyHeld(j)}
		return w
	}
	if q.Ranking == DoesNotRank || q.Ranking == MayRank && !before.valuesDiffer {
		w.Reasons = append(q.ofOthers(w, before), "qstream is not seen to set priorities here, so this is its place "+
			"by age and by any values that jobs have. PBS's own policy may differ.")
		return w
	}
	if values.rung != policy.Unranked {
		w.Rung = &values.rung
	}
	if q.Policy.HasOwners {
		w.OwnerPriority = &values.owner
	}
	w.Reasons = slices.Concat(q.ofOthers(w, before), q.ofRung(j, w, before), q.ofOwners(w))
	return w
}

// count fills in the job's place.
func (q Queue) count(j written, w *Waiting) ahead {
	before := ahead{users: map[string]bool{}}
	w.Place = 1
	for _, waiting := range q.Waiting {
		if waiting.Waiting() == 0 {
			continue
		}
		other := writtenOn(waiting, &q.Policy)
		w.Of++
		before.valuesDiffer = before.valuesDiffer || other.rung != j.rung
		if j.State == job.Held || other.compare(j, &q.Policy.Owners) >= 0 {
			continue
		}
		w.Place++
		standing := q.Sharing.StandingOf(waiting)
		if standing.Holder == w.Holder && standing.IsOverBudget == w.IsOverBudget {
			w.HoldersAhead++
			before.holdersSize += q.Sharing.SizeOf(waiting)
		}
		if other.User != j.User {
			before.users[other.User] = true
			if before.first.Live == nil || other.compare(before.first, &q.Policy.Owners) < 0 {
				before.first = other
			}
			continue
		}
		w.OwnAhead++
		if job.CompareOwnOrder(j.Live, waiting) < 0 {
			before.laterOwnJobs++
		}
	}
	return before
}

func whyHeld(j *job.Live) string {
	var awaited []string
	for _, dependency := range j.Awaits {
		switch {
		case dependency.Job == "":
			awaited = append(awaited, "a job that has yet to be submitted")
		case dependency.OnStart:
			awaited = append(awaited, "the start of job "+dependency.Job)
		default:
			awaited = append(awaited, "the end of job "+dependency.Job)
		}
	}
	if len(awaited) > 0 {
		return "It depends on " + strings.Join(awaited, " and ") + ". PBS then releases it, " +
			"or deletes it if that job has not ended as it demands."
	}
	return "It has a hold, which qrls lifts, or it waits for its start time or a route."
}

func (q Queue) ofOthers(w *Waiting, before ahead) []string {
	if before.first.Live == nil && w.OwnAhead == 0 {
		return []string{"No job is ahead of it. It starts when PBS has what it asks for."}
	}
	if before.first.Live == nil {
		return []string{fmt.Sprintf("Ahead of it are only %s of its own user.", plural(w.OwnAhead, "job"))}
	}
	const format = "Ahead of it: %s of %s, and %d of its own user. " +
		"The first of theirs is job %s, by %s, who runs %s."
	return []string{fmt.Sprintf(format, plural(w.Place-1-w.OwnAhead, "job"), plural(len(before.users), "other user"),
		w.OwnAhead, job.ShortID(before.first.ID), before.first.User, plural(q.Users[before.first.User].Running, "job"))}
}

func (q Queue) ofRung(j *job.Live, w *Waiting, before ahead) (reasons []string) {
	switch {
	case slices.Contains(q.Policy.Priority.SkipQueues, j.Queue):
		return []string{"Its queue has an order of its own, which qstream leaves alone."}
	case w.Rung == nil:
		return []string{"It has no rung yet, and is behind all jobs that have."}
	case *w.Rung == policy.Kept:
		return []string{"Its turn has come, and is kept for it until nodes are free."}
	}
	holder := w.Holder
	if among := q.Sharing.Among(); among != policy.User {
		holder = among + " " + holder
	}
	running := plural(int(w.Held), "job")
	madeOf := fmt.Sprintf("%s runs %s, and has %d ahead of this one", holder, running, w.HoldersAhead)
	if w.Measure != policy.Jobs {
		const format = "%s holds %s of %s, and has %s more ahead of this job"
		madeOf = fmt.Sprintf(format, holder, number(w.Held), w.Measure, number(before.holdersSize))
	}
	if len(q.Policy.Priority.Shares) > 0 {
		madeOf += ", for a share of " + number(w.Share)
	}
	const format = "Its rung is %d (the priority from qstream; the lowest starts first): %s."
	reasons = append(reasons, fmt.Sprintf(format, *w.Rung, madeOf))

	if w.IsOverBudget {
		reasons = append(reasons, "It is over budget"+q.whoseBudget(j)+", so it goes behind all jobs that are not. "+
			"It still gets idle nodes, and returns to its place when the budget is raised or a new period begins.")
	} else if before.laterOwnJobs > 0 {
		reasons = append(reasons, "Later jobs of its user have gone ahead of it. They do when a job cannot start, "+
			"as for want of a licence, at a limit, or in a stopped queue.")
	}
	return reasons
}

func (q Queue) whoseBudget(j *job.Live) string {
	if payer, isOver := q.Sharing.OverspentBy(j); isOver {
		return fmt.Sprintf(" (%s %s)", q.Overspent.Field, payer)
	}
	return ""
}

func (q Queue) ofOwners(w *Waiting) []string {
	switch {
	case w.OwnerPriority == nil || w.IsOverBudget:
		return nil
	case *w.OwnerPriority == q.Policy.Owners.Member:
		return []string{"Its user's group owns the nodes that it asks for, so it has owner priority."}
	}
	return []string{"It is a guest's job, and has no owner priority."}
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(count, " ", noun, "s")
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// SetNote adds what the scheduler said of a job that waits, at some time.
func (w *Waiting) SetNote(note job.Note, at time.Time) {
	w.Comment = note.Comment
	w.CommentedAt = at.Truncate(time.Second)
	w.EstimatedStart = TimeIn(at.Location(), note.EstimatedStart)
}
