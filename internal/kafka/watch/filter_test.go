package watch

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// message is of cluster a, scheduler s and stream x, unless more fields follow and replace those.
func message(seq int, more string) string {
	return fmt.Sprintf(`{"schema_version":1,"cluster":"a","scheduler":"s","stream":"x","seq":%d%s}`, seq, more)
}

type step struct {
	message string
	passes  bool
}

func checkFilter(t *testing.T, f *filter, steps []step) {
	t.Helper()
	for i, step := range steps {
		head, err := readHead([]byte(step.message))
		testenv.Must(t, err)
		testenv.Equal(t, fmt.Sprint(i, step.message), f.passes(head, []byte(step.message)), step.passes)
	}
}

func TestAJobIsARepeatUnlessItsSeqRisesWithinItsSourceAndStream(t *testing.T) {
	checkFilter(t, newFilter(Jobs, selection{}), []step{
		{message(0, ""), true},
		{message(5, ""), true},
		{message(4, `,"user":"bob"`), false},
		{message(5, `,"cost":2`), false},
		{message(1, `,"cluster":"b"`), true},
		{message(1, `,"scheduler":"t"`), true},
		{message(1, `,"stream":"y"`), true},
		{message(6, ""), true},
	})
}

func TestUsageIsNewsForAnotherUserOrWithOtherContent(t *testing.T) {
	checkFilter(t, newFilter(Usage, selection{}), []step{
		{message(5, `,"user":"ada","running":1`), true},
		{message(5, `,"user":"ada","running":1`), false},
		{message(5, `,"user":"ada","running":0`), true},
		{message(4, `,"user":"ada","running":2`), false},
		{message(4, `,"user":"bob","running":2`), true},
	})
}

func TestARejectIsARepeatOnlyIfItIsTheSame(t *testing.T) {
	checkFilter(t, newFilter(Rejects, selection{}), []step{
		{message(5, ""), true},
		{message(4, ""), true},
		{message(5, ""), false},
	})
}

func TestOnlyTheSelectedMessagesPass(t *testing.T) {
	checkFilter(t, newFilter(Jobs, selection{cluster: "a", scheduler: "s", user: "ada"}), []step{
		{message(1, `,"user":"ada"`), true},
		{message(2, `,"user":"bob"`), false},
		{message(3, `,"user":"ada","cluster":"b"`), false},
		{message(4, `,"user":"ada","scheduler":"t"`), false},
		{message(5, `,"user":"bob","User":"ada"`), false},
		{message(6, `,"user":"ada","User":"bob","Seq":"a site's resource"`), true},
	})
}
