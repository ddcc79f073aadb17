package processors

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/usage"
)

func waiting(id, user string) job.Live { return job.Live{ID: id, User: user, State: job.Queued} }

// list makes these the board's only jobs, and returns the changes.
func list(board *usage.Board, jobs ...job.Live) usage.Changes {
	board.Correct(usage.Snapshot{Jobs: jobs})
	return board.Changes()
}

func queuedByUser(users []job.Usage) (all []string) {
	for _, user := range users {
		all = append(all, fmt.Sprint(user.User, "=", user.Queued))
	}
	slices.Sort(all)
	return all
}

func describeUpdate(u wire.QueueUpdate) string {
	var ids []string
	for _, live := range u.Waiting {
		ids = append(ids, live.ID)
	}
	slices.Sort(ids)
	return fmt.Sprintf("%d reset=%t users=%v waiting=%v gone=%v", u.Serial, u.Reset, queuedByUser(u.Users), ids, u.Gone)
}

func decoded(t *testing.T, messages iter.Seq[queueMessage]) (updates []wire.QueueUpdate) {
	for message := range messages {
		update, err := wire.Decode[wire.QueueUpdate](message.value)
		testenv.Must(t, err)
		updates = append(updates, update)
	}
	return updates
}

func TestTheQueueFeedBeginsWithACopyAndThenTellsOnlyChanges(t *testing.T) {
	board := usage.NewBoard(usage.Settings{})
	feed := queueFeed{owesCopy: true}
	check := func(what string, changes usage.Changes, seq int64, want ...string) {
		t.Helper()
		var got []string
		messages := feed.messages(board, changes, outlook{progress: wire.Progress{Seq: seq}}, 1<<20)
		for _, update := range decoded(t, messages) {
			got = append(got, describeUpdate(update))
		}
		testenv.Equal(t, what, got, want)
	}

	list(board, waiting("1", "ada"), waiting("2", "bob"))
	check("the start", board.Changes(), 1, "1 reset=true users=[ada=1 bob=1] waiting=[1 2] gone=[]")
	check("no news", board.Changes(), 1)
	check("progress alone", board.Changes(), 2, "2 reset=false users=[] waiting=[] gone=[]")
	check("bob's last job goes", list(board, waiting("1", "ada"), waiting("3", "ada")), 2,
		"3 reset=false users=[ada=2 bob=0] waiting=[3] gone=[2]")

	feed.owesCopy = true
	check("a copy leaves bob out", board.Changes(), 2, "4 reset=true users=[ada=2] waiting=[1 3] gone=[]")
}

func TestALongQueueGoesInPartsOfWhichTheFirstHasTheUsers(t *testing.T) {
	var jobs []job.Live
	for id := range 5000 { // at 250 bytes each, between two and three times 512 kB
		jobs = append(jobs, waiting(fmt.Sprint(id), "ada"))
	}
	board := usage.NewBoard(usage.Settings{})
	list(board, waiting("old", "ada"))
	feed := queueFeed{}

	var parts []string
	times := map[string]int{}
	for _, u := range decoded(t, feed.messages(board, list(board, jobs...), outlook{}, 1<<20)) {
		parts = append(parts, fmt.Sprint(u.Serial, u.More, queuedByUser(u.Users), u.Gone))
		for _, live := range u.Waiting {
			times[live.ID]++
		}
	}
	testenv.Equal(t, "parts", parts, []string{"1 true [ada=5000] [old]", "2 true [] []", "3 false [] []"})
	for _, live := range jobs {
		if times[live.ID] != 1 {
			t.Fatalf("job %s was sent %d times", live.ID, times[live.ID])
		}
	}
}

func TestTheUsageFeedRepeatsAllUsageAndForAnHourTheZerosOfThoseWhoLeft(t *testing.T) {
	ada := waiting("1", "ada")
	bob := waiting("2", "bob")
	bobHeld := job.Live{ID: "2", User: "bob", State: job.Held}
	type step struct {
		minute int
		jobs   []job.Live
		want   string
	}
	for name, steps := range map[string][]step{
		"changes at once, and all after five minutes": {
			{0, []job.Live{ada}, "[ada=1]"},
			{1, []job.Live{ada, bob}, "[bob=1]"},
			{5, []job.Live{ada, bob}, "[]"},
			{6, []job.Live{ada, bob}, "[ada=1 bob=1]"},
			{7, []job.Live{ada, bob}, "[]"},
		},
		"a user who leaves": {
			{0, []job.Live{ada, bob}, "[ada=1 bob=1]"},
			{1, []job.Live{ada}, "[bob=0]"},
			{6, []job.Live{ada}, "[ada=1 bob=0]"},
			{55, []job.Live{ada}, "[ada=1 bob=0]"},
			{61, []job.Live{ada}, "[ada=1 bob=0]"},
			{67, []job.Live{ada}, "[ada=1]"},
		},
		"a user who comes back": {
			{0, []job.Live{bob}, "[bob=1]"},
			{1, nil, "[bob=0]"},
			{2, []job.Live{bob}, "[bob=1]"},
			{6, []job.Live{bob}, "[bob=1]"},
		},
		"a user whose last job is held and then deleted": {
			{0, []job.Live{bob}, "[bob=1]"},
			{5, []job.Live{bobHeld}, "[bob=0]"},
			{6, []job.Live{bobHeld}, "[bob=0]"},
			{7, nil, "[]"},
			{12, nil, "[bob=0]"},
		},
	} {
		board := usage.NewBoard(usage.Settings{})
		feed := usageFeed{idleSince: map[string]time.Time{}}
		for _, step := range steps {
			now := time.Date(2026, 9, 1, 0, step.minute, 0, 0, time.UTC)
			due := feed.due(board, list(board, step.jobs...).Users, now)
			testenv.Equal(t, fmt.Sprint(name, ", minute ", step.minute), fmt.Sprint(queuedByUser(due)), step.want)
		}
	}
}

func TestAQueueGoesInPiecesThatFitASmallTopic(t *testing.T) {
	const room = 2000
	jobs := []job.Live{waiting(strings.Repeat("x", room), "ada")}
	for id := range 100 {
		jobs = append(jobs, waiting(fmt.Sprint(id), "ada"))
	}
	board := usage.NewBoard(usage.Settings{})
	feed := queueFeed{owesCopy: true}
	messages := slices.Collect(feed.messages(board, list(board, jobs...), outlook{}, room))

	var sent, leftOut int
	for i, update := range decoded(t, slices.Values(messages)) {
		testenv.Equal(t, "it fits", len(messages[i].value) <= room, true)
		got := fmt.Sprint(update.Serial, update.Reset, update.More)
		testenv.Equal(t, "serial, reset and more", got, fmt.Sprint(i+1, i == 0, i < len(messages)-1))
		sent += len(update.Waiting)
		if messages[i].leftOut != nil {
			leftOut++
		}
	}
	testenv.Equal(t, "jobs sent and left out", []int{sent, leftOut}, []int{100, 1})
}
