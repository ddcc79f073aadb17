package owners

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// membership is ordered, so that "any of these groups" is max and "all of these chunks" is min.
type membership int

const (
	stranger membership = iota
	unknown
	member
)

const (
	refreshAfter = 5 * time.Minute
	retryAfter   = 15 * time.Second
	// A caller waits this long for a user's first look-up.
	firstLookUpTimeout = time.Second
	// A look-up checks the groups afresh, unless another did so this recently.
	groupsFreshFor = 5 * time.Second
)

// members remembers which of the owning groups each user is in, and looks them up in the background.
type members struct {
	groups []string
	log    *slog.Logger
	now    func() time.Time

	mu    sync.Mutex
	users map[string]*account
	// stalled is set when a caller waited in vain. Nobody waits again until a look-up ends,
	// or a hung directory would cost each pass a second for each user.
	stalled bool

	// lookingUp lets one look-up run at a time, and guards the fields below it.
	lookingUp    sync.Mutex
	groupIDs     map[string]string
	groupsReadAt time.Time
}

type account struct {
	// in is nil until the first look-up has ended. It lacks the groups for which no look-up has succeeded yet.
	in        map[string]membership
	due       time.Time
	busy      bool
	firstDone chan struct{}
}

func newMembers(groups []string, log *slog.Logger) *members {
	return &members{groups: groups, log: log, now: time.Now, users: map[string]*account{}}
}

// inAny says whether a user is in one of some groups, from the last look-up that succeeded.
func (m *members) inAny(ctx context.Context, name string, groups []string) membership {
	m.mu.Lock()
	defer m.mu.Unlock()
	u := m.users[name]
	if u == nil {
		u = &account{firstDone: make(chan struct{})}
		m.users[name] = u
	}
	if !u.busy && !m.now().Before(u.due) {
		u.busy = true
		go m.refresh(context.WithoutCancel(ctx), name, u)
	}
	if u.in == nil && !m.stalled {
		m.awaitFirstLookUp(ctx, u)
	}
	best := stranger
	for _, group := range groups {
		answer, known := u.in[group]
		if !known {
			answer = unknown
		}
		best = max(best, answer)
	}
	return best
}

// awaitFirstLookUp is called with mu held, and gives it up meanwhile.
func (m *members) awaitFirstLookUp(ctx context.Context, u *account) {
	m.mu.Unlock()
	select {
	case <-u.firstDone:
	case <-ctx.Done():
	case <-time.After(firstLookUpTimeout):
	}
	m.mu.Lock()
	m.stalled = u.in == nil
}

func (m *members) refresh(ctx context.Context, name string, u *account) {
	found := m.lookUp(ctx, name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if u.in == nil {
		u.in = map[string]membership{}
		close(u.firstDone)
	}
	maps.Copy(u.in, found)
	u.busy = false
	m.stalled = false
	u.due = m.now().Add(refreshAfter)
	if len(found) < len(m.groups) {
		u.due = m.now().Add(retryAfter)
	}
}

// lookUp answers for the groups that resolve now. With the directory down, id still succeeds
// for a local user and silently leaves out the directory's groups; those then fail to resolve too.
func (m *members) lookUp(ctx context.Context, name string) map[string]membership {
	m.lookingUp.Lock()
	defer m.lookingUp.Unlock()
	ids, err := groupIDsOf(ctx, name)
	if err != nil {
		m.log.Warn("cannot look up a user's groups, so their jobs keep the owner priority that they have",
			"user", name, "error", err)
		return nil
	}
	if m.now().Sub(m.groupsReadAt) >= groupsFreshFor {
		m.readGroups(ctx)
	}
	found := map[string]membership{}
	for group, id := range m.groupIDs {
		found[group] = stranger
		if slices.Contains(ids, id) {
			found[group] = member
		}
	}
	return found
}

func (m *members) readGroups(ctx context.Context) {
	m.groupIDs = map[string]string{}
	for _, group := range m.groups {
		id, err := GroupID(ctx, group)
		if err != nil {
			m.log.Warn("cannot look up a group that owns nodes, so what is known of its members stays",
				"group", group, "error", err)
			continue
		}
		m.groupIDs[group] = id
	}
	m.groupsReadAt = m.now()
}
