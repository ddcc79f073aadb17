// Command spend shows what each application has cost in a sliding window. It prints
// one line whenever a run ends, and takes its connection from qstream's own settings:
//
//	QSTREAM_BROKERS=kafka1:9092 go run ./examples/spend -window 24h
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/consumer"
	"github.com/qstream-hpc/qstream/schemas"
)

func main() {
	if err := printSpend(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func printSpend(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	length := flags.Duration("window", time.Hour, "the window's length")
	attribute := flags.String("by", "edh_application", "the job attribute that names the application")
	once := flags.Bool("once", false, "stop at the present end of the topic")
	if err := flags.Parse(args); err != nil {
		return err
	}

	cfg, err := consumer.LoadConfig(ctx, "")
	if err != nil {
		return err
	}
	cfg.FromStart = true
	cfg.Once = *once

	w := window{length: *length}
	return consumer.Jobs(ctx, cfg, func(job schemas.Job) error {
		w.remove(job.RunID)  // a second document of a run corrects the first
		if job.Cost == nil { // job.UnpricedReason says why
			return nil
		}
		application, named := job.Fields[*attribute].(string)
		if !named {
			application = "(none)"
		}
		w.add(run{id: job.RunID, end: time.Unix(job.End, 0), application: application, cost: *job.Cost})
		_, err := fmt.Fprintln(out, &w)
		return err
	})
}

type run struct {
	id          string
	end         time.Time
	application string
	cost        float64
}

// window holds the runs that ended shortly before the latest one. It goes by the
// runs' own times, so history gives the same figures as it did when it was live.
type window struct {
	length time.Duration
	end    time.Time
	runs   []run
}

func (w *window) add(r run) {
	if r.end.After(w.end) { // clusters do not take turns in order of time
		w.end = r.end
	}
	w.runs = append(w.runs, r)
	w.runs = slices.DeleteFunc(w.runs, func(r run) bool { return w.end.Sub(r.end) >= w.length })
}

func (w *window) remove(id string) {
	w.runs = slices.DeleteFunc(w.runs, func(r run) bool { return r.id == id })
}

// String sums the runs anew, since a sum that is kept running gathers rounding errors.
func (w *window) String() string {
	spend := map[string]float64{}
	for _, r := range w.runs {
		spend[r.application] += r.cost
	}
	line := w.end.UTC().Format(time.RFC3339)
	for _, application := range slices.Sorted(maps.Keys(spend)) {
		line += fmt.Sprintf("  %q $%.2f", application, spend[application])
	}
	return line
}
