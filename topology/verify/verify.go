// Package verify compares a source's logs, its part of the raw topic and its index. It changes nothing.
//
// The logs are compared with the raw topic line for line (logs.go), and the raw topic's runs with the index
// by their jobs and times (index.go). Prices are not compared: an index keeps those of its time on purpose.
package verify

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/wire"
	"github.com/qstream-hpc/qstream/processors"
)

// Site is what is compared, and where the result goes.
type Site struct {
	Source job.Source
	// Logs is empty if they are not at hand.
	Logs       string
	Zone       *time.Location
	Bus        *kafka.Bus
	OpenSearch config.OpenSearch
	Log        *slog.Logger
	Stdout     io.Writer
}

type verification struct {
	Site
	ledger      *processors.Ledger
	differences int
	// forgotten counts the logs at hand that are.
	forgotten int
	// remedies are to be followed in this order.
	remedies    []string
	needsReplay bool
}

// Run prints what differs and how to mend it, and returns an error if anything does.
func Run(ctx context.Context, site Site) error {
	ledger, err := processors.ReadLedger(ctx, site.Bus, site.Source)
	if err != nil {
		return err
	}
	if len(ledger.Files) == 0 && ledger.First == 0 && site.Logs == "" {
		return fmt.Errorf("the raw topic has no file of %s; check --cluster, --scheduler and --topic-prefix",
			site.Source)
	}
	v := &verification{Site: site, ledger: ledger}
	v.say("raw topic", "%s has %d files and %d runs", site.Source, len(ledger.Digests), len(ledger.Runs))
	atHand, err := v.compareLogs(ctx)
	if err != nil {
		return err
	}
	v.findStrays(atHand)
	if err := v.findOtherNames(ctx, atHand); err != nil {
		return err
	}
	if err := v.compareIndex(ctx); err != nil {
		return err
	}
	return v.conclude()
}

func (v *verification) say(topic, format string, args ...any) {
	fmt.Fprintf(v.Stdout, "%-10s %s\n", topic, fmt.Sprintf(format, args...))
}

func (v *verification) differ(format string, args ...any) {
	v.differences++
	v.say("DIFFERS", format, args...)
}

func (v *verification) advise(remedy string) {
	if !slices.Contains(v.remedies, remedy) {
		v.remedies = append(v.remedies, remedy)
	}
}

func (v *verification) command(words ...string) string {
	return wire.Command(v.Source, strings.Join(words, " "))
}

func (v *verification) conclude() error {
	if v.differences == 0 {
		fmt.Fprintln(v.Stdout, "All that was compared agrees.")
		if v.forgotten > 0 {
			fmt.Fprintf(v.Stdout, "Logs that are forgotten, and so in no bill: %d.\n", v.forgotten)
		}
		return nil
	}
	if v.needsReplay && v.OpenSearch.URL != "" {
		v.advise(v.command("replay"))
	}
	fmt.Fprintln(v.Stdout, "\nTo mend it, in this order and with this command's settings:")
	for _, remedy := range v.remedies {
		fmt.Fprintln(v.Stdout, " ", remedy)
	}
	return fmt.Errorf("differences: %d", v.differences)
}
