package core

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// This file makes up jobs, and the records that a server would write of them.

const (
	hour = 60 * 60
	day  = 24 * hour
)

// trueRun is what happened. It has no end if the server never wrote one.
type trueRun struct {
	jobID             string
	start, end, cores int64
}

type madeRecord struct {
	time       int64
	kind, text string
	// run is nil unless the record describes one.
	run *trueRun
}

// madeJob writes one job's records. Its clock only goes forward.
type madeJob struct {
	random              *rand.Rand
	id                  string
	isTorque            bool
	created, now, count int64
	run                 *trueRun
	records             []madeRecord
}

// makeRecords returns those of some jobs that are submitted over ten days, in order of time.
func makeRecords(random *rand.Rand, jobs int) (records []madeRecord) {
	const firstDay = 20_000 * day
	isTorque := random.IntN(3) == 0
	for i := range jobs {
		created := firstDay + random.Int64N(10*day)
		j := &madeJob{random: random, id: fmt.Sprint(i + 1), isTorque: isTorque, created: created, now: created}
		j.live()
		records = append(records, j.records...)
	}
	slices.SortStableFunc(records, func(a, b madeRecord) int { return cmp.Compare(a.time, b.time) })
	return records
}

func (j *madeJob) live() {
	j.write("Q", j.description()+" ", nil)
	if j.happens(10) {
		j.wait()
		j.write("D", "requestor=ada@h", nil)
		return
	}
	j.wait()
	for j.happens(4) {
		j.runAndComeBack()
	}
	j.start()
	j.work()
	j.leave()
}

func (j *madeJob) runAndComeBack() {
	j.start()
	isRefused := j.happens(3)
	if !isRefused {
		j.work()
	}
	switch {
	case j.isTorque:
		j.write("R", "", nil)
	case isRefused:
		j.end("R", -3)
	default:
		j.end("R", -11)
	}
	if !isRefused || j.happens(2) {
		j.wait()
		if j.isTorque {
			j.now += 60 // with no run_count, starts that are closer than this are taken for one
		}
	}
}

func (j *madeJob) start() {
	// A start in the second of a refused one is the same run, with the same run_count.
	if j.run == nil || j.run.start != j.now {
		j.run = &trueRun{jobID: j.id, start: j.now, cores: 1 + j.random.Int64N(64)}
		j.count++
	}
	j.write("S", j.runDescription()+" ", j.run)
}

func (j *madeJob) work() {
	j.wait()
	for !j.isTorque && j.happens(4) {
		j.write("z", "resources_used.ncpus=1", nil)
		j.wait()
		j.write("r", "", nil)
		j.wait()
	}
}

func (j *madeJob) leave() {
	switch j.random.IntN(12) {
	case 0: // it is never heard of again
	case 1:
		j.write("D", "requestor=ada@h", nil)
	case 2:
		j.write("D", "Job deleted, execution node n1 down", nil)
	case 3:
		j.write("A", "", nil)
	case 4:
		j.endAfter("A", "")
	case 5:
		j.endAfter("D", "requestor=ada@h")
	case 6:
		j.endAfter("R", "") // an attempt to requeue it, which fails
	case 7:
		j.endAfter("C", "Checkpointed")
	default:
		j.end("E", 0)
	}
}

// endAfter writes a record that seems to end the run, and later the real end.
func (j *madeJob) endAfter(kind, text string) {
	j.write(kind, text, nil)
	j.wait()
	j.end("E", 265)
}

func (j *madeJob) end(kind string, status int) {
	text := fmt.Sprintf("%s end=%d Exit_status=%d", j.runDescription(), j.now, status)
	if !j.isTorque {
		text += fmt.Sprint(" run_count=", j.count)
	}
	if kind == "E" {
		j.run.end = j.now
	}
	j.write(kind, text, j.run)
}

func (j *madeJob) description() string {
	return fmt.Sprintf("user=u%d ctime=%d etime=%[2]d Resource_List.walltime=12:00:00", j.created%5, j.created)
}

func (j *madeJob) runDescription() string {
	hosts := fmt.Sprintf("exec_host=n1/0*%d exec_vnode=(n1:ncpus=%[1]d)", j.run.cores)
	if j.isTorque {
		hosts = fmt.Sprintf("owner=ada@h exec_host=n1/0-%d", j.run.cores-1)
	}
	return fmt.Sprintf("%s start=%d %s", j.description(), j.run.start, hosts)
}

func (j *madeJob) write(kind, text string, run *trueRun) {
	stamp := time.Unix(j.now, 0).UTC().Format("01/02/2006 15:04:05")
	line := fmt.Sprintf("%s;%s;%s.h;%s\n", stamp, kind, j.id, text)
	j.records = append(j.records, madeRecord{time: j.now, kind: kind, text: line, run: run})
}

// wait lets seconds or hours pass, and now and then more days than the walltime allows.
func (j *madeJob) wait() {
	longest := []int64{30, 30, hour, hour, 12 * hour, 12 * hour, 6 * day}[j.random.IntN(7)]
	j.now += 1 + j.random.Int64N(longest)
}

func (j *madeJob) happens(oneIn int) bool { return j.random.IntN(oneIn) == 0 }
