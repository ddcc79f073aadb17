package acceptance_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// These tests measure no time. Each gives a command work that it cannot finish, waits for a sign that it has begun,
// and sends one SIGTERM. A command that does not heed it counts as hung.

// interrupt returns the standard output of a command that must say that it did not finish.
func (p *process) interrupt() string {
	p.t.Helper()
	if p.hasEnded() {
		p.t.Fatalf("%s ended before the signal", p.Args[1:])
	}
	p.signal(syscall.SIGTERM)
	stdout := p.expect(1)
	testenv.Contains(p.t, p.stderr.String(), "qstream: interrupted")
	return stdout
}

// logOpening has a finished run and a running job, so that there is something to print. The rejection of its bad
// line shows that a command has read them.
var logOpening = ended(1, "jobname=a") + "12/25/2026 10:00:00;S;2.h;user=ada start=1798191000 \n" +
	"not a record\n" + ended(3, "jobname=c")

// writeHugeLog writes an archive of 500 million records, which is far more than a command can read before it counts
// as hung. It takes 70 MB, as one gzip member over and over.
func (s *site) writeHugeLog() {
	compress := func(text string) string {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := io.WriteString(packer, text)
		testenv.Must(s.t, err)
		testenv.Must(s.t, packer.Close())
		return packed.String()
	}
	member := compress(strings.Repeat("12/25/2026 10:00:00;D;9.h;requestor=ada@h\n", 100_000))
	s.writeLog("20261225.gz", compress(logOpening)+strings.Repeat(member, 5000))
}

// These print only when they have read everything, so any output would pass for the whole result.
var summingCommands = []string{"convert --to usage", "report --by user"}

func TestSIGTERMEndsTheReadingOfAHugeLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.writeHugeLog()
	for _, command := range summingCommands {
		p := s.start(strings.Fields(command)...)
		p.awaitSaying("rejected:")
		testenv.Equal(t, "the output of "+command, p.interrupt(), "")
	}

	p := s.start("convert", "--to", "jobs")
	p.awaitSaying("rejected:")
	if jobs := p.interrupt(); jobs != "" && !strings.HasSuffix(jobs, "}\n") {
		t.Errorf("the last document is cut short:\n%s", jobs)
	}
}

func TestSIGTERMEndsTheWaitForASilentStandardInput(t *testing.T) {
	t.Parallel()
	for _, command := range summingCommands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			cmd := s.command(testenv.Binary(t), append(strings.Fields(command), "-")...)
			input, err := cmd.StdinPipe()
			testenv.Must(t, err)
			p := s.launch(cmd)
			_, err = io.WriteString(input, logOpening)
			testenv.Must(t, err)
			p.awaitSaying("rejected:")
			testenv.Equal(t, "the output", p.interrupt(), "")
		})
	}
}

func TestSIGTERMEndsRunOnceInAHugeLog(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	s.writeHugeLog()
	admin := kadm.NewClient(s.kafka())
	p := s.start("run", "--once")
	testenv.Eventually(t, "the first events", func() bool { return s.ends(admin, "events") > 0 })
	testenv.Equal(t, "the summary", p.interrupt(), "")
}

// withHangingBulks is a copy of the site whose OpenSearch answers everything but bulk requests.
func (s *site) withHangingBulks() (hanging *site, isWaiting func() bool) {
	var asked atomic.Bool
	proxy := s.proxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "_bulk") {
			return false
		}
		asked.Store(true)
		<-s.t.Context().Done()
		return true
	})
	proxy.Start()
	return s.with("opensearch", proxy.URL), asked.Load
}

func TestSIGTERMEndsRunOnceAndReplayWhileOpenSearchHangs(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	s.writeLog("20261225", ended(1, "jobname=a"))
	s.run("run", "--once")
	s.appendLog("20261225", ended(2, "jobname=b"))
	for _, command := range []string{"run --once", "replay"} {
		hanging, isWaiting := s.withHangingBulks()
		p := hanging.start(strings.Fields(command)...)
		testenv.Eventually(t, "a bulk request", isWaiting)
		testenv.Equal(t, "the output of "+command, p.interrupt(), "")
		testenv.Equal(t, "documents after "+command, s.count(""), 1)
	}
}

// silentServer takes connections and never answers.
func silentServer(t *testing.T) (address string, isWaiting func() bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	var asked atomic.Bool
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			t.Cleanup(func() { connection.Close() })
			asked.Store(true)
		}
	}()
	return listener.Addr().String(), asked.Load
}

// hangPBS makes each of the stand-in's commands wait for as long as the test's folder exists.
func (s standIn) hangPBS() (isWaiting func() bool) {
	mark := filepath.Join(s.dir, "waiting")
	for _, command := range []string{"qstat", "qselect", "qmgr"} {
		s.file("bin/"+command, fmt.Sprintf("#!/bin/sh\n: >%s\nwhile [ -e %[1]s ]; do sleep 0.2; done\n", mark))
	}
	return func() bool {
		_, err := os.Stat(mark)
		return err == nil
	}
}

// Some of these calls have a timeout, so this shows less of promptness than of how the command ends.
func TestSIGTERMEndsTheWaitForAServerThatHangs(t *testing.T) {
	t.Parallel()
	for server, commands := range map[string][]string{
		"PBS":        {"doctor", "setup --priority", "setup --priority --apply", "run --once"},
		"Kafka":      {"doctor", "replay", "run --once", "report --by user", "watch jobs --once"},
		"OpenSearch": {"doctor", "run --once"},
	} {
		for _, command := range commands {
			t.Run(server+"/"+command, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				s.writeLog("20261225", ended(1, "jobname=a"))
				address, isWaiting := silentServer(t)
				switch server {
				case "PBS":
					isWaiting = s.withStandIn("qalter").hangPBS()
				case "Kafka":
					s.set("brokers", address, "opensearch", "http://"+address)
				case "OpenSearch":
					s.set("opensearch", "http://"+address)
				}
				p := s.start(strings.Fields(command)...)
				testenv.Eventually(t, "a call to "+server, isWaiting)
				stdout := p.interrupt()
				if command != "doctor" { // which prints its findings as they come
					testenv.Equal(t, "the output", stdout, "")
				}
			})
		}
	}
}

// A watch without --once has no other end, so this is its success.
func TestSIGTERMEndsAWatch(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	s.writeLog("20261225", ended(1, "jobname=a"))
	s.run("run", "--once")
	for _, group := range []string{"", s.topic("billing")} {
		p := s.start("watch", "jobs", "--from-start", "--group", group)
		p.awaitSaying(`"jobname":"a"`)
		p.stop()
	}
}

func TestSIGTERMEndsTheWaitForAReaderOfTheOutput(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"convert --to events", "watch events --once"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).onKafka()
			s.writeLog("20261225", ended(1, "jobname="+strings.Repeat("x", 2<<20))) // more than a pipe holds
			s.run("run", "--once")
			reader, writer, err := os.Pipe()
			testenv.Must(t, err)
			defer reader.Close()
			cmd := s.command(testenv.Binary(t), strings.Fields(command)...)
			cmd.Stdout = writer
			p := s.launch(cmd)
			testenv.Must(t, writer.Close())
			_, err = reader.Read(make([]byte, 1))
			testenv.Must(t, err)
			p.interrupt()
		})
	}
}

func TestSIGTERMEndsAStageThatIsStuckInAFile(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka()
	book := filepath.Join(s.dir, "hung.csv")
	testenv.Must(t, syscall.Mkfifo(book, 0o600))
	p := s.with("prices", book).start("process")
	writer, err := os.OpenFile(book, os.O_WRONLY, 0) // returns once the stage has opened it too
	testenv.Must(t, err)
	defer writer.Close()
	testenv.Must(t, p.Process.Signal(syscall.SIGTERM))
	p.expect(1)
}

func TestAnInterruptedDoctorBlamesNoServer(t *testing.T) {
	t.Parallel()
	address, isWaiting := silentServer(t)
	s := newSite(t).set("brokers", address, "opensearch", "http://"+address).withStandIn("qalter")
	s.writeLog("20261225", ended(1, "jobname=a"))
	p := s.start("doctor")
	testenv.Eventually(t, "a call to Kafka", isWaiting)
	if findings := p.interrupt(); strings.Contains(findings, "FAIL") {
		t.Errorf("a check that was interrupted has a verdict:\n%s", findings)
	}
}
