package verify

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// log is one at hand.
type log struct {
	id   job.FileID
	name string
	// next follows its last whole line, and end its last byte.
	next, end int64
	// editions are those that the raw topic has of it, unless they are forgotten.
	editions    []edition
	isForgotten bool
}

// edition has two digests of the same stretch of a log.
type edition struct {
	id           job.FileID
	sent, atHand *logfile.Digest
}

func (l *log) add(line *wire.Line) {
	l.end = line.End().Offset
	if line.Kind != wire.KindTail {
		l.next = l.end
	}
	for _, e := range l.editions {
		if line.Offset >= e.sent.From && line.Offset < e.sent.Next {
			e.atHand.Add(line)
		}
	}
}

// match returns the latest edition all of whose lines the log has, or nil.
func (l *log) match() (found *edition) {
	for i, e := range l.editions {
		if e.sent.HasLinesOf(e.atHand) {
			found = &l.editions[i]
		}
	}
	return found
}

// compareLogs returns the logs that are at hand, by the id of their first edition.
func (v *verification) compareLogs(ctx context.Context) (map[job.FileID]bool, error) {
	if v.Logs == "" {
		v.say("logs", "not compared, since none are at hand; give --logs, or run this on the controller")
		return nil, nil
	}
	logs, err := v.readLogs(ctx)
	if err != nil {
		return nil, err
	}
	atHand := map[job.FileID]bool{}
	sent := 0
	for _, l := range logs {
		atHand[l.id] = true
		if len(l.editions) > 0 || l.isForgotten {
			sent++
		}
	}
	if sent == 0 {
		if err := v.checkIsOurs(ctx, atHand); err != nil {
			return nil, err
		}
	}
	ahead, err := v.linesSince(ctx, logs)
	if err != nil {
		return nil, err
	}

	before := v.differences
	var unlike []*log
	for i, l := range logs {
		if !v.compareLog(l, i == len(logs)-1, ahead[l.id]) {
			unlike = append(unlike, l)
		}
	}
	if err := v.compareRuns(ctx, logs, unlike); err != nil {
		return nil, err
	}
	if v.differences == before {
		v.say("logs", "the raw topic has each line of the %d in %s", len(logs), v.Logs)
	}
	return atHand, nil
}

// checkIsOurs fails for logs of which none was sent as this source, if that looks like a slip in the settings.
// The remedy for lines that are lacking would then only do harm.
func (v *verification) checkIsOurs(ctx context.Context, atHand map[job.FileID]bool) error {
	const remedy = "check --logs, --cluster and --scheduler, here and for the producer"
	others, err := v.otherNames(ctx, atHand)
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return fmt.Errorf("the logs in %s were sent as %s, and none as %s; %s", v.Logs, others[0], v.Source, remedy)
	case len(v.ledger.Digests) > 0 && v.ledger.First == 0:
		return fmt.Errorf("none of the %d logs in %s was sent as %s; %s", len(atHand), v.Logs, v.Source, remedy)
	}
	return nil
}

func (v *verification) readLogs(ctx context.Context) (logs []*log, err error) {
	sent := map[job.FileID][]processors.SentFile{}
	for _, file := range v.ledger.Files {
		sent[file.ID.Original()] = append(sent[file.ID.Original()], file)
	}
	var current *log
	_, err = logfile.Read(ctx, v.Log, []string{v.Logs}, nil, func(line *wire.Line) error {
		if current == nil || current.id != line.File {
			current = v.newLog(line, sent[line.File])
			logs = append(logs, current)
		}
		current.add(line)
		return nil
	})
	return logs, err
}

func (v *verification) newLog(first *wire.Line, sent []processors.SentFile) *log {
	l := &log{id: first.File, name: first.Name}
	for _, file := range sent {
		if digest := v.ledger.Digests[file.ID]; digest != nil {
			atHand := &logfile.Digest{From: digest.From, Next: digest.From, Oversize: digest.Oversize}
			l.editions = append(l.editions, edition{id: file.ID, sent: digest, atHand: atHand})
		}
	}
	l.isForgotten = len(sent) > 0 && len(l.editions) == 0
	return l
}

// linesSince returns how far each log has been sent since the raw topic was read. The server has gone on writing.
func (v *verification) linesSince(ctx context.Context, logs []*log) (map[job.FileID]int64, error) {
	if len(logs) == 0 {
		return nil, nil
	}
	newest := logs[len(logs)-1]
	if match := newest.match(); newest.isForgotten || match != nil && match.sent.Next == newest.next {
		return nil, nil
	}
	if err := retry.Sleep(ctx, wire.MarkInterval); err != nil { // the producer needs less for a line
		return nil, err
	}
	return processors.ReachedSince(ctx, v.Bus, v.Source, v.ledger.Next)
}

// compareLog reports whether the lines settle that a log agrees. If not, its runs are compared.
// Ahead is what linesSince found.
func (v *verification) compareLog(l *log, isNewest bool, ahead int64) (isSame bool) {
	match := l.match()
	switch {
	case l.isForgotten:
		v.forgotten++
		v.say("logs", "%s is forgotten, though convert and report read it", l.name)
		return true
	case v.isInConcatenation(l):
		return false
	case len(l.editions) == 0 && (ahead >= l.next && ahead > 0 || l.next == 0 && isNewest):
		return true
	case len(l.editions) == 0:
		v.lacks(l, "has no line of")
		return false
	case match == nil && len(l.editions) == 1 && l.editions[0].sent.BeginsWith(l.editions[0].atHand):
		// As when the log was compressed or copied while the server still wrote to it.
		v.say("logs", "%s ends before what was sent of it, so convert and report on it may be short", l.name)
		return true
	case match == nil:
		v.differ("the raw topic has other lines than %s, which was changed after it was sent", l.name)
		v.advise("Stop the producer for the next command, and start it after that.")
		v.advise(v.command("produce --again", shellWord(l.name)))
		v.forgetEditions(l, "")
		return false
	}

	isSame = true
	sentTo := max(match.sent.Next+match.sent.Tail, ahead)
	if match.sent.From > 0 || sentTo < l.next || sentTo < l.end && !isNewest {
		v.lacks(l, "lacks lines of")
		isSame = false
	}
	if len(l.editions) > 1 {
		v.differ("the raw topic also has %s as it was before an edit", l.name)
		v.forgetEditions(l, match.id)
		isSame = false
	}
	return isSame
}

func (v *verification) lacks(l *log, verb string) {
	v.differ("the raw topic %s %s", verb, l.name)
	v.needsReplay = true
	if v.ledger.First > 0 {
		v.advise("See that " + v.Bus.Name(kafka.Raw) + " has retention.ms=-1 and retention.bytes=-1.")
	}
	v.advise("See that qstream produce runs on " + v.Logs + ". It sends what the raw topic lacks.")
}

func (v *verification) forgetEditions(l *log, except job.FileID) {
	v.advise("If runs that the edit removed are not to be billed (otherwise leave this out):")
	for _, e := range l.editions {
		if e.id != except {
			v.forget(string(e.id))
		}
	}
}

// isInConcatenation reports whether a log's lines were sent in a file of several days, or the log is such a file.
// The lines then have other offsets in the raw topic, and only the runs can be compared.
func (v *verification) isInConcatenation(l *log) bool {
	const longestDay = 25 * time.Hour
	if match := l.match(); match != nil && match.sent.From == 0 && match.sent.Next == l.next {
		return false
	}
	began := l.id.Began(v.Zone)
	for _, span := range v.ledger.Spans {
		if span.Seconds() > int64(longestDay.Seconds()) && span.From <= began.Unix() && began.Unix() <= span.To {
			return true
		}
	}
	return false
}

// compareRuns names the runs that differ on the days of some of the logs.
func (v *verification) compareRuns(ctx context.Context, logs, unlike []*log) error {
	if len(unlike) == 0 {
		return nil
	}
	isForgotten := map[job.FileID]bool{}
	for _, l := range logs {
		isForgotten[l.id] = l.isForgotten
	}
	files := processors.Files{Paths: []string{v.Logs}, Source: v.Source, Zone: v.Zone}
	quiet := slog.New(slog.DiscardHandler) // the first reading has said it all
	logged, err := processors.ReadRuns(ctx, quiet, files, func(id job.FileID) bool { return !isForgotten[id] })
	if err != nil {
		return err
	}
	isUnlike := map[string]bool{}
	for _, l := range unlike {
		isUnlike[logfile.Day(string(l.id))] = true
	}
	difference := balance{}
	add := func(runs processors.Runs, count int) {
		for _, run := range runs {
			if isUnlike[time.Unix(run.End, 0).In(v.Zone).Format("20060102")] {
				difference.add(run, count)
			}
		}
	}
	add(logged, +1)
	add(v.ledger.Runs, -1)
	v.sayRuns(difference.byDay(v.Zone), "the raw topic", "the logs")
	if len(difference) > 0 && len(v.remedies) == 0 {
		v.needsReplay = true
		v.advise("Send each of those days' logs with " + v.command("produce --again NAME"))
	}
	return nil
}
