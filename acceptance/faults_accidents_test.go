package acceptance_test

import (
	"hash/crc32"
	"os"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// This file has the fault trial's accidents. Those that put wrong lines into the raw topic happen to a second cluster,
// so that the events of the first must still be exactly its log's.

func (tr *trial) accidents() []fault {
	return []fault{
		{"delete the index", 3, fullTrial, tr.direct.deleteIndex},
		{"put the index back from a copy", 3, fullTrial, tr.restoreIndex},
		{"reset the sink's group to the end", 8, fullTrial, func() { tr.resetGroup("opensearch", "jobs", sinkStage) }},
		{"reset the processors' group to the end", 8, fullTrial, func() {
			tr.resetGroup("process", "raw", firstProcessor, secondProcessor)
		}},
		{"delete the jobs topic ahead of the sink", 2, fullTrial, tr.deleteJobsTopic},
		{"trim the raw topic", 4, fullTrial, func() { tr.direct.trimRaw(tr.admin, 200) }},
		{"send another server's folder", 3, fullTrial, tr.sendAnotherServer},
		{"write a log in the future", 3, fullTrial, tr.jumpTheClock},
		{"take a line out of the log", 3, fullTrial, tr.editTheLog},
		{"rename the cluster for a while", 2, fullTrial, tr.rename},
	}
}

// startSecondCluster puts it in the other partition, where its history is quick to read again.
func (tr *trial) startSecondCluster() {
	partition := func(s *site) uint32 { return crc32.ChecksumIEEE([]byte(s.cluster)) % 2 }
	second := tr.direct.sibling()
	for partition(second) == partition(tr.direct) {
		second = tr.direct.sibling()
	}
	tr.second = second.simulate(simulate.Options{Seed: *faultSeed + 1})
	tr.second.write(1000, 0)
	second.start("produce")
	second.awaitCount(int(tr.second.Runs()))
}

func (tr *trial) restoreIndex() {
	putBack := tr.direct.copyIndex()
	tr.cluster.write(500, 0)
	tr.pause()
	putBack()
}

// whileStopped makes an accident happen to stages that are behind.
func (tr *trial) whileStopped(accident func(), stages ...int) {
	for _, stage := range stages {
		tr.stages[stage].kill()
	}
	tr.cluster.write(500, 0)
	tr.pause()
	accident()
	for _, stage := range stages {
		tr.stages[stage] = tr.relayed.start(tr.stages[stage].Args[1:]...)
	}
}

func (tr *trial) resetGroup(group, topic string, stages ...int) {
	tr.whileStopped(func() { tr.direct.resetToEnd(tr.admin, group, topic) }, stages...)
}

func (tr *trial) deleteJobsTopic() {
	tr.whileStopped(func() {
		tr.whileStopped(func() { tr.direct.deleteTopic(tr.admin, "jobs") }, firstProcessor, secondProcessor)
	}, sinkStage)
}

func (tr *trial) sendAnotherServer() {
	s := tr.second.site
	other := s.otherServer(tr.random.Uint64())
	producer := s.with("logs", other.logs).start("produce")
	s.awaitDifference()
	producer.stop()
	tr.mendSecondCluster()
}

func (tr *trial) jumpTheClock() {
	path := tr.second.writeNextYear(10)
	tr.second.site.awaitDifference()
	testenv.Must(tr.direct.t, os.Remove(path))
	tr.mendSecondCluster()
}

func (tr *trial) editTheLog() {
	tr.second.write(0, 5)
	tr.second.site.mend()
	tr.second.site.removeAnEnd()
	tr.second.write(0, 20)
	tr.pause()
	tr.mendSecondCluster()
}

func (tr *trial) rename() {
	s := tr.second.site
	renamed := s.sibling().set("logs", s.logs)
	producer := renamed.start("produce")
	testenv.Eventually(s.t, "runs under the new name", func() bool {
		count, _ := renamed.tryCount("")
		return count > 0
	})
	producer.stop()
	renamed.run("forget", "--all")
	renamed.mend()
	tr.oldNames = append(tr.oldNames, renamed)
}

func (tr *trial) mendSecondCluster() {
	tr.second.write(100, 0)
	tr.second.site.mend()
}

// awaitDifference waits until verify finds a file that must be forgotten.
func (s *site) awaitDifference() {
	testenv.Eventually(s.t, "verify to name a file", func() bool {
		verify := s.with("opensearch", "").start("verify")
		<-verify.ended
		return strings.Contains(verify.stdout.String(), "qstream forget")
	})
}

// mend does what verify says until it agrees. A remedy may fail while the stages are mending something else.
func (s *site) mend() {
	s.t.Helper()
	var said string
	for range 10 {
		verify := s.start("verify")
		<-verify.ended
		if verify.ProcessState.Success() {
			return
		}
		said = verify.stdout.String() + verify.stderr.String()
		for _, match := range printedCommand.FindAllStringSubmatch(said, -1) {
			remedy := s.start(strings.Fields(match[1])...)
			<-remedy.ended
			said += remedy.stderr.String()
		}
		time.Sleep(2 * time.Second)
	}
	s.t.Fatalf("verify still finds differences:\n%.4000s", said)
}
