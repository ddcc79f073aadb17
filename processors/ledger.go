package processors

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/progressbar"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors/internal/core"
	"github.com/qstream-hpc/qstream/processors/internal/edh"
)

// SentFile is a file of which the raw topic has lines.
type SentFile struct {
	ID           job.FileID
	Name, Server string
	IsForgotten  bool
}

// ListFiles reads a source's part of the raw topic, and returns its files, oldest first.
func ListFiles(ctx context.Context, bus *kafka.Bus, source job.Source) ([]SentFile, error) {
	raw := partitionOf(bus, source)
	all, err := raw.span(ctx)
	if err != nil {
		return nil, err
	}
	surveyed := newSurvey()
	err = raw.scanShowing(ctx, "listing the files", all, surveyed.note)
	return surveyed.of(source).list(), err
}

func (s *surveyedSource) list() (files []SentFile) {
	for _, id := range slices.Sorted(maps.Keys(s.files)) {
		file := s.files[id]
		files = append(files, SentFile{ID: id, Name: file.name, Server: file.server, IsForgotten: s.forgotten[id]})
	}
	return files
}

// Ledger is what the raw topic holds of a source, without prices.
type Ledger struct {
	// First and Next are the offsets between which the topic was read. Amended is that of the latest
	// amendment that forgot or restored a file, or 0.
	First, Next, Amended int64
	Files                []SentFile
	// Digests and Runs leave the forgotten files out. Overlaps are pairs of files that have records of the same time.
	Digests  map[job.FileID]*logfile.Digest
	Runs     Runs
	Overlaps [][2]job.FileID
	// Spans has the times of each file's first record and its last.
	Spans map[job.FileID]job.Span
}

// Runs are by their ids, each as an index would end up with it.
type Runs map[string]wire.Run

func (r Runs) add(run wire.Run) {
	if earlier, found := r[run.ID]; !found || run.Rank > earlier.Rank {
		r[run.ID] = run
	}
}

// ReadLedger reads the topic once if it is simply the log, as it nearly always is, and otherwise again in order.
func ReadLedger(ctx context.Context, bus *kafka.Bus, source job.Source) (*Ledger, error) {
	raw := partitionOf(bus, source)
	all, err := raw.span(ctx)
	if err != nil {
		return nil, err
	}
	surveyed := newSurvey()
	found := surveyed.of(source)
	book := newBookkeeper()
	err = raw.scanShowing(ctx, "reading the raw topic", all, func(line *wire.Line) error {
		if err := surveyed.note(line); err != nil || found.needsOrdering {
			return err
		}
		return book.add(line)
	})
	if err == nil && found.needsOrdering {
		book = newBookkeeper()
		lines := &ordered{rawPartition: raw, survey: surveyed, core: book.core, take: book.add}
		add := func(line *wire.Line) error { return lines.add(ctx, line) }
		err = raw.scanShowing(ctx, "reading it in order", all, add)
	}
	if err != nil {
		return nil, err
	}

	ledger := &Ledger{
		First: all.from, Next: all.to, Amended: found.amended, Files: found.list(),
		Digests: book.digests, Runs: book.runs, Spans: map[job.FileID]job.Span{},
	}
	log := book.core.Log(source)
	for _, overlap := range log.Overlaps() {
		ledger.Overlaps = append(ledger.Overlaps, [2]job.FileID{overlap.Earlier.ID, overlap.Later.ID})
	}
	for id, file := range log.Files {
		ledger.Spans[id] = job.Span{From: file.Began, To: file.Ended}
	}
	return ledger, nil
}

// ReachedSince returns how far the lines from an offset of the raw topic on reach into each log, in any edition.
func ReachedSince(ctx context.Context, bus *kafka.Bus, source job.Source, from int64) (map[job.FileID]int64, error) {
	raw := partitionOf(bus, source)
	all, err := raw.span(ctx)
	if err != nil {
		return nil, err
	}
	reached := map[job.FileID]int64{}
	err = raw.scan(ctx, stretch{max(from, all.from), all.to}, func(line *wire.Line) error {
		id := line.File.Original()
		reached[id] = max(reached[id], line.End().Offset)
		return nil
	})
	return reached, err
}

// ReadRuns returns the runs of files, as the pipeline would close them.
func ReadRuns(ctx context.Context, log *slog.Logger, files Files, wanted func(job.FileID) bool) (Runs, error) {
	book := newBookkeeper()
	bar := progressbar.New("reading the logs' runs", 0)
	defer bar.Close()
	_, err := files.read(ctx, log, func(line *wire.Line) {
		if wanted(line.File) {
			book.core.Add(line)
		}
	})
	return book.runs, err
}

// bookkeeper takes lines in the order of their logs.
type bookkeeper struct {
	core    *core.Core
	digests map[job.FileID]*logfile.Digest
	runs    Runs
}

func newBookkeeper() *bookkeeper {
	b := &bookkeeper{core: core.New(core.Options{}), digests: map[job.FileID]*logfile.Digest{}, runs: Runs{}}
	b.core.Out.Run = b.runs.add
	return b
}

func (b *bookkeeper) add(line *wire.Line) error {
	switch line.Kind {
	case wire.KindAmendment:
	case wire.KindAdopted:
		if run, _, err := edh.Read(line.Source, line.Text); err == nil { // a replay leaves out the others too
			b.runs.add(wire.Run{ID: run.ID, JobID: job.ShortID(run.JobID), Start: run.Start, End: run.End})
		}
	default:
		if b.digests[line.File] == nil {
			b.digests[line.File] = &logfile.Digest{From: line.Offset, Next: line.Offset}
		}
		b.digests[line.File].Add(line)
		b.core.Add(line)
	}
	return nil
}
