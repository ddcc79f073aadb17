package simulate

import (
	"bytes"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// recordsBy yields a cluster's records up to a time, or all of them.
func recordsBy(c *Cluster, limit time.Time) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for {
			record, ok := c.NextBy(limit)
			if !ok || !yield(record) {
				return
			}
		}
	}
}

func parse(t *testing.T, line string) accounting.Record {
	t.Helper()
	record, err := accounting.Parse(strings.TrimSuffix(line, "\n"))
	if err != nil {
		t.Fatalf("%v in %q", err, line)
	}
	return record
}

// shape is a line without its values, and without the resources that differ from site to site.
func shape(line string) string {
	fields := strings.SplitN(line, ";", 4)
	keys := []string{fields[1]}
	for word := range strings.FieldsSeq(fields[3]) {
		key, _, _ := strings.Cut(word, "=")
		if strings.HasPrefix(key, "Resource_List.") {
			key = "Resource_List"
		}
		keys = append(keys, key)
	}
	if strings.HasSuffix(line, " \n") {
		keys = append(keys, "(blank)")
	}
	return strings.Join(slices.Compact(keys), " ")
}

func TestEveryRecordHasAShapeThatOpenPBSWrote(t *testing.T) {
	recording := testenv.Read(t, testenv.Testdata("openpbs", "lifecycle", "20261225"))
	recorded := map[string]bool{}
	for line := range strings.Lines(recording) {
		if strings.Count(line, ";") >= 3 {
			recorded[shape(line)] = true
		}
	}
	simulated := map[string]bool{}
	c := New(Options{Records: 5000})
	for record := range recordsBy(c, time.Time{}) {
		simulated[shape(string(record.Line))] = true
	}
	for shape := range simulated {
		if !recorded[shape] {
			t.Errorf("OpenPBS never wrote: %s", shape)
		}
	}
	// Q, S and E for jobs and for arrays; R, D, z and r.
	if len(simulated) != 10 {
		t.Errorf("%d shapes, want 10: %q", len(simulated), slices.Sorted(maps.Keys(simulated)))
	}
}

func TestCountsAgreeWithTheLogAfterEachRecord(t *testing.T) {
	c := New(Options{Seed: 7, Runs: 2000, Drain: true})
	owners := map[string]string{}
	queued := map[string]int{}
	started := map[string]bool{}
	want := map[string]Usage{}
	var runs int64
	var latest time.Time
	for record := range recordsBy(c, time.Time{}) {
		fields := strings.SplitN(string(record.Line), ";", 4)
		kind, id := fields[1], fields[2]
		attrs := parse(t, string(record.Line)).Attrs
		if name := attrs.Get("user"); name != "" {
			owners[id] = name
		}
		u := want[owners[id]]
		switch {
		case kind == "Q":
			queued[id] = max(accounting.ArraySize(attrs.Get("array_indices")), 1)
			u.Queued += queued[id]
		case kind == "D" && !started[id]:
			u.Queued -= queued[id]
		case strings.Contains(id, "[]"):
		case kind == "S":
			u.Queued--
			u.Running++
			started[id] = true
		case kind == "z":
			u.Running--
			u.Suspended++
		case kind == "r":
			u.Running++
			u.Suspended--
		case kind == "R":
			u.Running--
			u.Queued++
			runs++
		case kind == "E":
			u.Running--
			runs++
		}
		want[owners[id]] = u
		if !maps.Equal(c.Usage(), want) || c.Runs() != runs || record.Time.Before(latest) {
			t.Fatalf("after %s: %v and %d runs, want %v and %d", record.Line, c.Usage(), c.Runs(), want, runs)
		}
		latest = record.Time
	}
	for name, u := range want {
		if u != (Usage{}) {
			t.Errorf("%s has %+v after the drain", name, u)
		}
	}
}

func TestTheSeedDecidesTheLog(t *testing.T) {
	var logs [3]bytes.Buffer
	for i, seed := range []uint64{1, 1, 2} {
		if err := WriteLog(&logs[i], Options{Seed: seed, Records: 500}); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Equal(t, "lines", strings.Count(logs[0].String(), "\n"), 500)
	testenv.Equal(t, "equal for one seed", logs[0].String() == logs[1].String(), true)
	testenv.Equal(t, "equal for two seeds", logs[0].String() == logs[2].String(), false)
}

func TestItHoldsTheJobsThatWereAskedFor(t *testing.T) {
	c := New(Options{Running: 2000, Waiting: 8000, Records: 20_000})
	if _, err := c.WriteTo(io.Discard); err != nil {
		t.Fatal(err)
	}
	if c.busy < 1990 || c.busy > 2000 || c.waiting.Len() < 7900 || c.waiting.Len() > 8100 {
		t.Errorf("%d run and %d wait", c.busy, c.waiting.Len())
	}
}

func TestTheLowestRungStartsNext(t *testing.T) {
	c := New(Options{Running: 4, Waiting: 30})
	for range 200 {
		c.Next()
	}
	last := c.waiting.Back().Value.(*job)
	record, _ := c.Alter(last.id, 0)
	if want := ";a;" + last.id + ";Resource_List.jobs_running=0\n"; !strings.HasSuffix(string(record.Line), want) {
		t.Errorf("logged %q, want %q", record.Line, want)
	}
	for !bytes.Contains(record.Line, []byte(";S;")) {
		record, _ = c.Next()
	}
	if !bytes.Contains(record.Line, []byte(";S;"+last.id+";")) {
		t.Errorf("want %s to start, not %s", last.id, record.Line)
	}
	if _, ok := c.Alter("1.pbs1", 0); ok {
		t.Error("altered a job that does not wait")
	}
}

func TestEventsOfOneInstantKeepTheirOrder(t *testing.T) {
	c := New(Options{})
	var order []int
	for i := range 5 {
		c.after(time.Second, func(*Cluster, *job) { order = append(order, i) }, nil)
	}
	for len(order) < 5 {
		c.Next()
	}
	testenv.Equal(t, "the order", order, []int{0, 1, 2, 3, 4})
}

func TestAFolderHasAFileForEachDay(t *testing.T) {
	folder := Folder{Path: filepath.Join(t.TempDir(), "accounting")}
	midnight := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	testenv.Must(t, folder.Add(Record{Time: midnight.Add(-time.Second), Line: []byte("one\n")}))
	testenv.Must(t, folder.Add(Record{Time: midnight, Line: []byte("two\n")}))
	testenv.Must(t, folder.Flush())
	testenv.Must(t, folder.Add(Record{Time: midnight, Line: []byte("three\n")}))
	testenv.Must(t, folder.Flush())
	testenv.Equal(t, "February", testenv.Read(t, filepath.Join(folder.Path, "20260228")), "one\n")
	testenv.Equal(t, "March", testenv.Read(t, filepath.Join(folder.Path, "20260301")), "two\nthree\n")
}

func BenchmarkNext(b *testing.B) {
	c := New(Options{Running: 20_000, Waiting: 80_000})
	var size int
	for b.Loop() {
		record, _ := c.Next()
		size += len(record.Line)
	}
	b.ReportMetric(float64(size)/float64(b.N), "bytes/record")
}
