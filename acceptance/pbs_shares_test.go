//go:build pbs

package acceptance_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func (s server) rungOf(id string) int {
	rung, _ := strconv.Atoi(s.Attribute(id, "Resource_List.jobs_running"))
	return rung
}

func TestPBSTwoGroupsGetCPUsByTheirShares(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		const settings = "gate: true\npriority: {measure: ncpus, among: group, shares: {groupA: 3}}\n"
		s.set("config", s.file("qstream.yaml", settings))
		testenv.Contains(t, s.start("doctor").expect(0), "each name in priority.shares is a group")
		s.start("run")
		refusal, _ := s.Try("bob", "qsub", "-l", "walltime=60", "-W", "group_list=groupA", "--", "/bin/true")
		testenv.Contains(t, refusal, "Bad GID")

		s.stopScheduling()
		s.submit("bob", 12)
		last := s.submit("alice", 4, "-l", "ncpus=3")[3]
		s.Await("the rungs", func() bool { return s.rungOf(last) == 9 })
		s.awaitGate()
		started := map[string]int{}
		for _, start := range s.starts(6, func() { s.cycle() }) {
			started[start.user]++
		}
		testenv.Equal(t, "jobs of three CPUs and of one, of twelve", started, map[string]int{"alice": 3, "bob": 3})
	})
}

func TestPBSAProjectLosesItsTurnWithItsBudgetAndRegainsIt(t *testing.T) {
	onBothServers(t, "--gate", func(t *testing.T, s server) {
		const settings = "gate: true\npriority: {over_budget: last}\nbudgets: {file: budgets.csv}\n" +
			"costs: {rates: [{core_hour: 3600}]}\n"
		s.set("config", s.file("qstream.yaml", settings))
		account := testenv.Name(t) // the log has the jobs of earlier tests too
		const seconds = 12
		allow := func(amount int) {
			s.file("budgets.csv", fmt.Sprintf("account,amount,from,to\n%s,%d,-,-\n", account, amount))
		}
		allow(seconds)
		s.start("run")
		bob := s.occupy(0, 11, 0, 0)["bob"]
		first := s.starts(1, func() { s.Submit("alice", "-A", account) })[0]
		_, afterStart, _ := strings.Cut(first.text, " start=")
		crossing := time.Unix(int64(number(t, strings.Fields(afterStart)[0]))+seconds, 0)
		poor := s.submit("alice", 2, "-A", account)
		rich := s.Submit("bob")
		s.Await("the first rung", func() bool { return s.rungOf(poor[0]) == 1 })

		s.Await("the demotion", func() bool { return s.rungOf(poor[0]) == 50_001 })
		t.Logf("from the crossing to the demotion: %s", time.Since(crossing).Round(100*time.Millisecond))
		s.awaitGate()
		time.Sleep(2 * time.Second) // see the gate's test
		testenv.Equal(t, "the start over budget", s.starts(1, func() { s.Run("qdel", bob[0]) })[0].id, rich)
		testenv.Equal(t, "the start on an idle node", s.starts(1, func() { s.Run("qdel", bob[1]) })[0].id, poor[0])

		s.Submit("bob")
		s.timed("from the raise to the promotion", func() {
			allow(1_000_000)
			s.Await("the promotion", func() bool { return s.rungOf(poor[1]) == 2 })
		})
		time.Sleep(3 * time.Second)
		testenv.Equal(t, "the start within budget", s.starts(1, func() { s.Run("qdel", bob[2]) })[0].id, poor[1])
	})
}

func TestPBSAnOwnersPlainJobComesFirstOnHerNodesAlone(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		s.addVnodes()
		const settings = "gate: true\nnodes: {classes: [{name: a, hosts: [a1, a2], owners: [groupA]}]}\n"
		s.set("config", s.file("qstream.yaml", settings)).run("setup", "--apply")
		s.checkResource("nodetype")
		s.start("run")
		on := map[string]string{}
		for _, start := range s.starts(8, func() { s.submit("bob", 8) }) {
			_, vnode, _ := strings.Cut(start.text, "exec_vnode=(")
			on[vnode[:2]] = start.id
		}
		testenv.Equal(t, "busy vnodes", slices.Sorted(maps.Keys(on)), vnodeNames)
		s.submit("carol", 3) // she is first by the ladder and by age
		s.submit("alice", 3)
		for _, c := range [][2]string{{"a1", "alice"}, {"a2", "alice"}, {"b1", "carol"}, {"b2", "carol"}} {
			s.awaitGate()
			time.Sleep(3 * time.Second) // see the gate's test
			started := s.starts(1, func() { s.Run("qdel", on[c[0]]) })[0]
			testenv.Equal(t, "the start on "+c[0], started.user, c[1])
		}
	})
}
