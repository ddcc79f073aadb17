package pbs

import (
	"slices"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestLimitsInBothStyles(t *testing.T) {
	settings, err := ReadSettings(`Max open servers: 49
Server pbs1
    max_run = [o:PBS_ALL=100]
    max_run = [u:PBS_GENERIC=40]
    max_run = [u:alice=30]
    max_run_res.walltime = [u:PBS_GENERIC=10:00:00]
    max_run_soft = [u:PBS_GENERIC=1]
    resources_available.lic = 2

Queue workq
    max_user_res.mem = 2kb
    max_group_run = 7
    started = True

Sched default
    scheduling = True
    sched_cycle_length = 00:05:00
    state = scheduling
`)
	testenv.Must(t, err)
	resources := job.Amounts{{Name: "lic", Value: 1}, {Name: "mem", Value: 1024}}
	j := &job.Live{User: "alice", Group: "g", Queue: "workq", Resources: resources}
	var sizes []float64
	for _, demand := range settings.Rules().Demands(j) {
		sizes = append(sizes, demand.Size)
	}
	slices.Sort(sizes)
	testenv.Equal(t, "the sizes of alice's pools", sizes, []float64{2, 7, 30, 100, 2048})
	testenv.Equal(t, "schedulers", settings.SchedulerStates(), []Scheduler{
		{Name: "default", Enabled: true, InCycle: true, Iteration: 10 * time.Minute, CycleLimit: 5 * time.Minute},
	})
}

func TestQmgrsListsAreReadWithTheirLongValues(t *testing.T) {
	client := standIn(t, "qmgr", `printf 'Node n1\n    resources_available.class = a,b,\n\tc\n\nNode n2\n'`)
	nodes, err := client.List(t.Context(), "node")
	testenv.Must(t, err)
	testenv.Equal(t, "nodes", len(nodes), 2)
	testenv.Equal(t, "classes", nodes["n1"].Items("resources_available.class"), []string{"a", "b", "c"})
}

func TestAServerWithoutNodesHasAnEmptyList(t *testing.T) {
	nodes, err := standIn(t, "qmgr", "echo 'Server has no node list' >&2; exit 1").List(t.Context(), "node")
	testenv.Must(t, err)
	testenv.Equal(t, "nodes", nodes, Objects{})
}
