// Package owners decides whether a waiting job is an owner's or a guest's on the nodes it asks for.
package owners

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/policy"
)

// Policy gives jobs their owner priority. It is safe for concurrent use.
type Policy struct {
	settings      policy.Owners
	classResource string
	classes       *nodeclass.Set
	groupsOfClass map[string][]string
	classOfQueue  map[string]string
	members       *members
}

// Groups lists the Unix groups that own a class, each once. Owner priority is on if there are any.
func Groups(nodes nodeclass.Nodes) (groups []string) {
	for _, class := range nodes.Classes {
		groups = append(groups, class.Owners...)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// New returns the site's policy, or nil when no class has owners.
func New(nodes nodeclass.Nodes, settings policy.Owners, log *slog.Logger) (*Policy, error) {
	classes, err := nodeclass.New(nodes)
	if err != nil {
		return nil, err
	}
	groups := Groups(nodes)
	if len(groups) == 0 {
		return nil, nil
	}
	p := &Policy{
		settings:      settings,
		classResource: nodes.Resource,
		classes:       classes,
		groupsOfClass: map[string][]string{},
		classOfQueue:  map[string]string{},
		members:       newMembers(groups, log),
	}
	for _, class := range nodes.Classes {
		p.groupsOfClass[class.Name] = class.Owners
		if class.Queue != "" {
			p.classOfQueue[class.Queue] = class.Name
		}
	}
	return p, nil
}

// Priority is the member's value if every chunk of the job can run only on nodes that its
// user's groups own, and otherwise the guest's. Were one chunk enough, an owner of any class
// could add it to a job and go first everywhere.
//
// While a user's groups cannot be looked up, the job keeps the value that it has. The answer
// can thus change with time, and callers ask again on each pass.
func (p *Policy) Priority(ctx context.Context, j *job.Live) int {
	chunks := accounting.ParseSelect(j.Select)
	if len(chunks) == 0 {
		chunks = []accounting.Chunk{{Count: 1}}
	}
	verdict := member
	for _, chunk := range chunks {
		groups := p.ownersOf(chunk, j.Queue)
		if len(groups) == 0 {
			return p.settings.Guest
		}
		// PBS runs a job under a group only for a member of it, so this needs no look-up.
		if !slices.Contains(groups, j.Group) {
			verdict = min(verdict, p.members.inAny(ctx, j.User, groups))
		}
	}
	carried, _ := j.Resources.Get(p.settings.Resource)
	if verdict == member || verdict == unknown && carried == float64(p.settings.Member) {
		return p.settings.Member
	}
	return p.settings.Guest
}

// MayUse reports whether a job can run on any node, and its user is known to be an owner of a class.
func (p *Policy) MayUse(ctx context.Context, j *job.Live, class string) bool {
	groups := p.groupsOfClass[class]
	isOwner := slices.Contains(groups, j.Group) || len(groups) > 0 && p.members.inAny(ctx, j.User, groups) == member
	if !isOwner || p.classOfQueue[j.Queue] != "" {
		return false
	}
	for _, chunk := range accounting.ParseSelect(j.Select) {
		for _, resource := range chunk.Resources {
			name := strings.ToLower(strings.TrimSpace(resource.Key))
			if name == "host" || name == "vnode" || strings.EqualFold(name, p.classResource) {
				return false
			}
		}
	}
	return true
}

// ownersOf returns the groups that own every node on which a chunk can run.
func (p *Policy) ownersOf(chunk accounting.Chunk, queue string) (groups []string) {
	// The queue's default_chunk applies only to a chunk that names no class itself.
	class := p.classOfQueue[queue]
	for _, resource := range chunk.Resources {
		// PBS ignores the letter case of a resource's name, and logs it as the user wrote it.
		switch name := strings.TrimSpace(resource.Key); {
		case strings.EqualFold(name, p.classResource):
			class = resource.Value
		case strings.EqualFold(name, "host"), strings.EqualFold(name, "vnode"):
			for _, ofHost := range p.classes.Of(resource.Value) {
				groups = append(groups, p.groupsOfClass[ofHost]...)
			}
		}
	}
	return append(groups, p.groupsOfClass[class]...)
}
