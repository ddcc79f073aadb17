package producers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/selfcheck"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// resender sends logs again whose lines Kafka has deleted. Without them a replay would lose their runs.
type resender struct {
	folder    *logfile.Folder
	positions *positions
	writer    *writer
	status    *status
	checks    *selfcheck.Monitor
	// examined spares a copy that has not changed a second reading, which for an archive is of all of it.
	examined map[copyOfLog]examination
}

// examination says whether a copy holds all that was sent of its log.
type examination struct {
	version logfile.Version
	isFit   bool
}

// lostLog is one whose first lines Kafka has deleted, with a copy that has all that was sent.
type lostLog struct {
	logPosition
	file *logfile.File
}

func newResender(options Options, sent *positions, out *writer, status *status) *resender {
	return &resender{
		folder:    newFolder(options.Logs, sent),
		positions: sent,
		writer:    out,
		status:    status,
		checks:    options.Checks,
		examined:  map[copyOfLog]examination{},
	}
}

// follow runs passes until ctx ends.
func (r *resender) follow(ctx context.Context) error {
	for {
		err := r.pass(ctx)
		if isFatal(err) {
			return err
		}
		r.status.reportUnread("resend", err)
		if err := retry.Sleep(ctx, wire.CheckInterval); err != nil {
			return err
		}
	}
}

func (r *resender) pass(ctx context.Context) error {
	bus := r.writer.bus
	start, _, err := bus.Span(ctx, kafka.Raw, bus.Partition(r.writer.source.Cluster))
	if err != nil {
		return writeError{err}
	}
	lost, err := r.findLost(ctx, r.positions.begunBefore(start))
	if err != nil {
		return err
	}
	findings, err := r.mend(ctx, lost)
	if err == nil {
		check := wire.Check{Stage: wire.StageProduce, Findings: findings, Troubles: r.status.troubles()}
		r.checks.Report(r.writer.source, check)
	}
	return err
}

// mend sends nothing under a limited retention, since that could go on for ever.
func (r *resender) mend(ctx context.Context, lost []lostLog) ([]wire.Finding, error) {
	if len(lost) == 0 {
		return nil, nil
	}
	bus := r.writer.bus
	whyNot := bus.CheckKeptForever(ctx, kafka.Raw)
	if whyNot == nil {
		return nil, r.resendAll(ctx, lost)
	}
	return []wire.Finding{{
		Problem: fmt.Sprintf("Kafka has deleted lines of logs that are still here, and may do so again (%v)", whyNot),
		Remedy:  "set retention.ms=-1 and retention.bytes=-1 on " + bus.Name(kafka.Raw) + ", and they are sent again",
	}}, ctx.Err()
}

func (r *resender) findLost(ctx context.Context, deleted []logPosition) (lost []lostLog, err error) {
	if len(deleted) == 0 {
		return nil, nil
	}
	listing, err := r.folder.List(ctx)
	if err != nil {
		return nil, err
	}
	copies := map[job.FileID][]*logfile.File{}
	for _, log := range listing.Logs {
		id := log.ID.Original()
		copies[id] = append(copies[id], log.Copies...)
	}
	for _, sent := range deleted {
		listed := copies[sent.File.Original()]
		i := slices.IndexFunc(listed, func(file *logfile.File) bool { return r.isFit(ctx, file, sent) })
		if i < 0 {
			r.status.noteLost(sent.Name)
			continue
		}
		file := *listed[i]
		file.ID = sent.File
		lost = append(lost, lostLog{sent, &file})
	}
	return lost, ctx.Err()
}

func (r *resender) isFit(ctx context.Context, file *logfile.File, sent logPosition) bool {
	key := copyOfLog{file.Path, sent.File}
	version := file.Version()
	if known, found := r.examined[key]; found && known.version == version {
		return known.isFit
	}
	result, err := compareFile(ctx, file, sent)
	isFit := err == nil && result == same
	if err == nil || logfile.IsDamaged(err) { // any other failure may pass
		r.examined[key] = examination{version, isFit}
	}
	return isFit
}

// resendAll notes the last log as sent only after the amendment, so that no kill can leave that out.
func (r *resender) resendAll(ctx context.Context, lost []lostLog) error {
	r.status.log.Warn("Kafka has deleted lines of the raw topic, so their logs are sent again", "logs", len(lost))
	var last *logPosition
	var problems []error
	for _, log := range lost {
		firstSeq, err := r.resend(ctx, log)
		if isFatal(err) {
			return err
		}
		if err != nil { // its first lines must not be sent at every pass
			r.examined[copyOfLog{log.file.Path, log.File}] = examination{version: log.file.Version()}
			problems = append(problems, err)
			continue
		}
		if last != nil {
			r.positions.advance(*last)
		}
		last = &log.logPosition
		last.FirstSeq = firstSeq
	}
	if last != nil {
		record := r.writer.bus.RawRecord(wire.Amendment{Resent: true}.Line(r.writer.source))
		if err := kafka.Send(ctx, r.writer.client, record); err != nil {
			return writeError{err}
		}
		r.positions.advance(*last)
	}
	return errors.Join(problems...)
}

// resend returns the offset in the raw topic that the first line now has.
func (r *resender) resend(ctx context.Context, log lostLog) (firstSeq int64, err error) {
	h, err := log.file.Open()
	if err != nil {
		return 0, err
	}
	defer h.Close()
	var lines batch
	flush := func() error {
		err := r.writer.sendLines(ctx, &lines)
		if firstSeq == 0 { // no line can have that offset again
			firstSeq = lines.firstSeq()
		}
		lines = batch{}
		return err
	}
	tail, err := h.Lines(ctx, log.Covered, func(line *wire.Line) error {
		if line.Offset >= max(log.Offset, log.TailEnd) {
			return errStop // the rest is for the followers, which keep the position
		}
		r.writer.add(&lines, line)
		if lines.isFull() {
			return flush()
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStop) {
		return 0, err
	}
	if tail != nil && tail.End().Offset <= log.TailEnd {
		r.writer.add(&lines, tail)
	}
	if err := flush(); err != nil {
		return 0, err
	}
	if firstSeq == 0 {
		return 0, fmt.Errorf("%s no longer holds the lines that were sent of it", log.file.Path)
	}
	return firstSeq, nil
}
