package accounting

import (
	"fmt"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func eventOf(record string) job.Event { return Reread("03/09/2026 10:15:00;" + record) }

func detailsOf(attrs string) job.Details { return eventOf("E;1.h;user=ada " + attrs).Details }

func TestWhatEachLetterMeans(t *testing.T) {
	for record, want := range map[string]job.EventKind{
		"Q;1.h;": job.EventQueued, "a;1.h;": job.EventAltered, "S;1.h;": job.EventStarted,
		"z;1.h;": job.EventSuspended, "r;1.h;": job.EventResumed,
		"u;1.h;": job.EventReleased, "c;1.h;": job.EventResized, "s;1.h;": job.EventResized,
		"e;1.h;": job.EventLastPhase, "C;1.h;": job.EventCheckpointed, "T;1.h;": job.EventRestarted,
		"R;1.h;": job.EventRequeued, "A;1.h;": job.EventAborted, "M;1.h;": job.EventMoved, "E;1.h;": job.EventEnded,
		"D;1.h;requestor=ada": job.EventDeleteRequested, "D;1.h;the node is down": job.EventDiscarded,
		"C;1.h;Checkpointed and held": job.EventCheckpointed, "C;1.h;Checkpointed": job.EventOther,
		"X;1.h;": job.EventOther,
	} {
		testenv.Equal(t, record, eventOf(record).Kind, want)
	}
}

func TestAnEndTellsItsAttempt(t *testing.T) {
	got := eventOf("E;1.h;user=ada ctime=5 start=007 end=9 Exit_status=0 run_count=2")
	got.Record, got.Details = "", nil
	testenv.Equal(t, "event", got, job.Event{
		Kind: job.EventEnded, JobID: "1.h", User: "ada", Created: 5, Start: 7, End: 9, HasStart: true, Succeeded: true,
		RunCount: 2, Eligible: 5, Attempt: job.Attempt{Created: "5", Start: "007", Count: "2"},
	})
}

const nodes, tasks = Requested + "nodes=", "Resource_Request_2.0="

func TestTorquesGPUsAreNgpusInEverySpelling(t *testing.T) {
	const r = Requested
	for attrs, want := range map[string]float64{
		nodes + "2:ppn=2:gpus=3":                                  6,
		nodes + "2:ppn=2:gpu=3":                                   6,
		nodes + "2:ppn=2:gpus=3:exclusive_process#shared":         6,
		nodes + "2:ppn=2:gpus=3#shared " + r + "gres=gpus:6":      6,
		nodes + "2:ppn=2:gpu":                                     0, // a property
		r + "neednodes=2:ppn=2:gpus=3":                            6,
		r + "nodect=2:ppn=2:gpu=3":                                6,
		tasks + "-L tasks=2:lprocs=2:gpus=3:memory=1GB session=7": 6,
		r + "gpus=2":                          2,
		r + "gpu=2":                           2,
		r + "gres=gpus:2":                     2,
		r + "gres=matlab:4%gpu:k80:2":         2,
		r + "gres=gpu":                        1,
		r + "gres=gpu_licence:2":              0,
		"exec_gpus=a-gpu/0-1+b-gpu/0":         3,
		r + "ngpus=1 " + r + "gpus=2":         1,
		r + "select=1:gpus=2 " + r + "gpus=2": 0, // a PBS site's own resource
	} {
		details := detailsOf("exec_host=a/0-1+b/0-1 " + attrs)
		held := details.Allocation()
		inUsage, _ := details.Live().Resources.Get("ngpus")
		requested := details.Description().Resources.Get("ngpus").Requested.Amount
		testenv.Equal(t, attrs, []float64{held.Total("ngpus"), inUsage, requested}, []float64{want, want, want})
	}
}

func TestWhatEachHostHolds(t *testing.T) {
	for _, c := range []struct{ attrs, resource, want string }{
		{"exec_host=a/0*2+b/0*6 exec_vnode=(x:ncpus=2)+(y[0]:ncpus=3+y[1]:ncpus=3)", "ncpus", "a 2, b 6, "},
		{"exec_host=a/0+b/0 exec_vnode=(a:ngpus=2)+(b:ncpus=1) Resource_List.ngpus=2", "ngpus", "a 2, b 0, "},
		{"exec_vnode=(a[0]:mem=1kb)+(a[1]:mem=1kb)+(b:mem=1kb)", "mem", "a 2048, b 1024, "},
		{"exec_host=a/0*2+b/0*6 Resource_List.lic=4", "lic", "a 1, b 3, "},
		{"exec_vnode=(a:mem=1kb)+(b:mem=1kb) Resource_List.lic=4", "lic", "a 2, b 2, "},
		{"Resource_List.ncpus=28", "ncpus", " 28, "},
		// Torque
		{"exec_host=a/0-3,8+b/0+b/1 Resource_List.ncpus=1", "ncpus", "a 5, b 2, "},
		{"exec_host=a/0 Resource_List.ncpus=16", "ncpus", "a 16, "},
		{"exec_host=a/0+b/0 exec_gpus=b-gpu/0+b-gpu/1+c-gpu/0", "ngpus", "a 0, b 2, "},
		{"exec_host=a/0+b/0 Resource_List.nodes=2:ppn=1:gpus=3", "ngpus", "a 3, b 3, "},
		{"exec_host=a/0-1 Resource_List.pmem=1kb", "mem", "a 2048, "},
		{"exec_host=a/0-1 " + tasks + "-L tasks=2:memory=1kb", "mem", "a 2048, "},
		{"exec_host=a/0-17+b/0-1 " + nodes + "1:ppn=18+1:ppn=2:gpus=2", "ngpus", "a 0, b 2, "},
		{"exec_host=a/0-17+b/0-1 " + nodes + "1:ppn=2:gpus=2+1:ppn=18", "ngpus", "a 0, b 2, "},
		{"exec_host=a/0-7+b/0-3 " + nodes + "2:ppn=4+1:ppn=4:gpus=1", "ngpus", "a 0, b 1, "},
		{"exec_host=a/0+b/0 " + nodes + "b.example.org:gpus=2+a", "ngpus", "a 0, b 2, "},
		{"exec_host=a/0-1+b/0 " + tasks + "-L tasks=2 -L tasks=1:gpus=3:default", "ngpus", "a 0, b 3, "},
		{"exec_host=a/0-3+b/0-3 " + nodes + "1+1:gpus=2", "ngpus", "a 1, b 1, "}, // which has them is not told
		// no host list
		{nodes + "2:ppn=14+n1:ppn=2 Resource_List.ncpus=1", "ncpus", " 30, "},
		{nodes + "2 Resource_List.procs=5", "ncpus", " 7, "},
		{tasks + "-L tasks=3:lprocs=4", "ncpus", " 12, "},
		{"Resource_List.select=2:ncpus=4+3", "ncpus", " 11, "},
		{"resources_used.ncpus=6", "ncpus", " 6, "},
		// Cray
		{"exec_host=a/17 exec_vnode=(a:ncpus=1) Resource_List.mppwidth=64", "ncpus", "a 64, "},
		{"exec_host=a/17 Resource_List.mppwidth=64 Resource_List.mppdepth=2", "ncpus", "a 128, "},
	} {
		allocation := detailsOf(c.attrs).Allocation()
		got := ""
		for _, host := range allocation.Hosts {
			got += fmt.Sprintf("%s %v, ", host.Name, allocation.On(&host, c.resource))
		}
		testenv.Equal(t, c.attrs, got, c.want)
	}
}

func TestADescriptionJoinsWhatWasRequestedAndUsed(t *testing.T) {
	got := detailsOf("queue=q ctime=5 qtime=0 Resource_List.mem=2kb Resource_List.select=1+2:mpiprocs=4 " +
		"resource_assigned.mem=2kb resources_used.cput=00:01:00 resources_used.mem=1kb").Description()
	testenv.Equal(t, "description", got, job.Description{
		Queue: "q", Queued: 5,
		Attrs: job.Attrs{
			{Key: "user", Value: "ada"}, {Key: "queue", Value: "q"},
			{Key: "ctime", Value: "5"}, {Key: "qtime", Value: "0"},
		},
		Resources: job.Resources{
			{
				Name:      "mem",
				Requested: job.Value{Kind: job.Bytes, Text: "2kb", Amount: 2048},
				Used:      job.Value{Kind: job.Bytes, Text: "1kb", Amount: 1024},
			},
			{Name: "select", Requested: job.Value{Kind: job.Text, Text: "1+2:mpiprocs=4"}},
			{Name: "cput", Used: job.Value{Kind: job.Seconds, Text: "00:01:00", Amount: 60}},
		},
		PerChunk: job.Attrs{{Key: "mpiprocs", Value: "4"}},
	})
}

func TestWhatAJobAsksOfTheCloud(t *testing.T) {
	const r = Requested
	for attrs, want := range map[string]job.Cloud{
		r + "instance_types=a+b " + r + "nodect=3 exec_host=n/0":      {InstanceType: "a", Instances: 3},
		r + "instance_type=a " + r + "instance_type_used=b":           {InstanceType: "b"},
		r + "instance_types=None exec_host=n/0+m/0+n/1":               {Instances: 2},
		r + "spot_price=auto " + r + "root_size=40gb":                 {Spot: true, RootGB: 40},
		r + "spot_price=False " + r + "scratch_iops=9":                {},
		r + "scratch_size=100 " + r + "scratch_iops=9":                {ScratchGB: 100, ScratchIOPS: 9},
		r + "fsx_lustre=s3://bucket " + r + "fsx_lustre_size=2400":    {CreatesLustre: true, LustreGB: 2400},
		r + "fsx_lustre=fs-0123456789 " + r + "fsx_lustre_size=large": {},
	} {
		testenv.Equal(t, attrs, detailsOf(attrs).Description().Cloud, want)
	}
	for _, attr := range []string{"root_size=big", "root_size=-1", "root_size=01:00", "scratch_iops=1kb"} {
		cloud := detailsOf(r + "scratch_size=1 " + r + attr).Description().Cloud
		testenv.Equal(t, attr, fmt.Sprint(cloud.Unreadable), attr+" is not an amount")
	}
}

func TestALiveJobHasTheNumbersAndSizesThatItRequests(t *testing.T) {
	details := detailsOf("group=g project=p queue=q ctime=5 etime=0 array_indices=1-3 exec_host=n/0-3 " +
		`depend=afterok:5.h\:15001@h,before:6.h Resource_List.mem=1kb Resource_List.walltime=01:00:00`)
	testenv.Equal(t, "job", details.Live(), job.Live{
		User: "ada", Group: "g", Project: "p", Queue: "q", Created: 5,
		Resources: job.Amounts{{Name: "mem", Value: 1024}, {Name: "ncpus", Value: 4}},
	})
	testenv.Equal(t, "admission", details.Admission(), job.Admission{
		Subjobs: 3, Awaits: []job.Dependency{{Job: "5.h"}}, Precedes: []job.Dependency{{Job: "6.h", OnStart: true}},
	})
}

func TestAnAlterationNamesWhatIsUnsetToo(t *testing.T) {
	got := eventOf("a;1.h;Hold_Types=n Priority=UNSET Resource_List.lic=UNSET Resource_List.ncpus=2").Details
	testenv.Equal(t, "alteration", got.Alteration(), job.Alteration{
		Holds: job.HoldsLifted, Priority: new(0),
		Altered: []string{"lic", "ncpus"}, Resources: job.Amounts{{Name: "ncpus", Value: 2}},
	})
}
