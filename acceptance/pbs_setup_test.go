//go:build pbs

package acceptance_test

import (
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func (s server) settings() string {
	printed := s.Qmgr("print server") + s.Qmgr("print sched") + s.Qmgr("print hook")
	return printed + testenv.Read(s.t, s.schedConfig())
}

func TestPBSTheGuardRefusesControlCharacters(t *testing.T) {
	onBothServers(t, "--guard", func(t *testing.T, s server) {
		s.Qmgr("create resource note type=string")
		defer s.Qmgr("delete resource note")
		defer s.DeleteJobs()
		id := s.Submit("alice", "-h", "-A", "Zürich 2", "-l", "note=fine", "-v", "F='a\nb'")
		s.As("alice", "qalter", "-N", "renamed", "-l", "walltime=10", id)
		for _, command := range [][]string{
			{"qsub", "-l", "walltime=10", "-A", "a\nb", "--", "/bin/true"},
			{"qsub", "-l", "walltime=10", "-l", "note='a\nb'", "--", "/bin/true"},
			{"qalter", "-A", "a\nb", id},
			{"qalter", "-l", "note='a\nb'", id},
		} {
			said, _ := s.Try("alice", command[0], command[1:]...)
			testenv.Contains(t, said, "control character")
		}
		s.Qmgr("create hook qstream_former")
		testenv.Contains(t, s.run("doctor"),
			"qstream_guard is installed and current",
			"qstream_former is left from another release")
	})
}

func TestPBSRemoveLeavesTheServerAsItWas(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		s.run("setup", "--remove", "--apply") // the lived-in server's guard
		s.Qmgr(`set server job_sort_formula="job_priority + ncpus/(1+ncpus)"`)
		defer s.Qmgr("unset server job_sort_formula")
		before := s.settings()
		config := testenv.Read(t, s.schedConfig())
		waiting := s.Submit("alice", "-q", "workq", "-h")
		testenv.Contains(t, s.run("setup", "--gate", "--guard"), `server_dyn_res: "qstream_gate !`)
		testenv.Equal(t, "the settings after a look", s.settings(), before)

		s.run("setup", "--gate", "--guard", "--apply")
		testenv.Equal(t, "the copy", testenv.Read(t, s.schedConfig()+".before-qstream"), config)
		testenv.Equal(t, "the job that waited", s.Attribute(waiting, "Resource_List.jobs_running"), "100000")
		testenv.Contains(t, s.run("setup", "--gate", "--guard", "--apply"), "Nothing to do")
		testenv.Contains(t, s.run("setup", "--remove", "--apply"), "can go when no job has it")
		s.run("doctor")
		s.Run("qdel", waiting) // on the lived-in server, the history now has the resource
		s.run("setup", "--remove", "--apply")
		s.run("doctor")
		s.DeleteJobs()
		s.run("setup", "--remove", "--apply")
		testenv.Equal(t, "settings", s.settings(), before)
	})
}

func TestPBSRemoveRestoresASitesOwnCounts(t *testing.T) {
	onBothServers(t, "", func(t *testing.T, s server) {
		s.run("setup", "--remove", "--apply")
		s.qmgrForTest([]string{
			"create resource jobs_running type=long",
			"set server resources_default.jobs_running=1000",
			`set server job_sort_formula="-jobs_running"`,
		},
			"unset server job_sort_formula",
			"unset server resources_default.jobs_running",
			"delete resource jobs_running")
		before := s.settings()
		testenv.Contains(t, s.run("setup", "--gate", "--apply"), "already uses qstream's resources")
		s.run("setup", "--gate", "--apply")
		for range 2 {
			s.run("setup", "--remove", "--apply")
			testenv.Equal(t, "settings", s.settings(), before)
		}
		s.run("doctor")
	})
}

func TestPBSAFormulaThatIsGoneOrBackwardsIsNoticed(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		const restore = `set server job_sort_formula="-jobs_running"`
		address := testenv.FreeAddress(t)
		s.with("listen", address).start("run", "--priority")
		awaitReadyz(t, address, "qalter: ok")

		s.qmgrForTest([]string{"unset server job_sort_formula"}, restore)
		awaitReadyz(t, address, "jobs_running has no effect")
		s.Qmgr(`set server job_sort_formula="ncpus + 50*jobs_running"`)
		awaitReadyz(t, address, "jobs_running has the wrong sign")
		testenv.Contains(t, s.start("doctor", "--priority").expect(1), "jobs_running has the wrong sign")
		s.Qmgr(restore)
		awaitReadyz(t, address, "qalter: ok")
	})
}

func TestPBSSetupAndDoctorSayWhatTheFormulaOverrides(t *testing.T) {
	onBothServers(t, "--priority", func(t *testing.T, s server) {
		s.qmgrForTest([]string{"create queue urgent queue_type=execution,Priority=90"}, "delete queue urgent")
		s.configure(func(text string) string {
			text = strings.Replace(text, "\nfair_share: false", "\nfair_share: true", 1)
			return text + "job_sort_key: \"ncpus HIGH\" ALL\n"
		})
		for _, command := range []string{"setup", "doctor"} {
			testenv.Contains(t, s.run(command, "--priority"),
				"overrides fairshare", `overrides job_sort_key ("ncpus HIGH" ALL)`,
				"by_queue is on", "The queue priorities of", "urgent")
		}
	})
}
