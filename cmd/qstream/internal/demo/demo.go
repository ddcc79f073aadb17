// Package demo plays a simulated cluster in real time: it writes an accounting log, and obeys qalter commands.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const (
	// The log begins this long ago, which fills the week that the page shows first.
	logAge = 8 * 24 * time.Hour
	// From the present on, jobs take about a minute and not an hour, so that there is something to see.
	speedUp = 60
	tick    = 100 * time.Millisecond
)

// Cluster keeps its files in one folder.
type Cluster struct {
	dir string

	// mu is needed because the sink calls Write while Run advances the clock.
	mu        sync.Mutex
	simulated *simulate.Cluster
	log       *simulate.Folder
}

// New writes the site's sheets, and the log of the last days.
func New(dir string) (*Cluster, error) { return newAt(dir, time.Now().UTC()) }

func newAt(dir string, now time.Time) (*Cluster, error) {
	c := &Cluster{
		dir:       dir,
		simulated: simulate.New(simulate.Options{Seed: 7, Start: now.Add(-logAge), Waiting: 60, OfficeHours: true}),
		log:       &simulate.Folder{Path: filepath.Join(dir, "accounting")},
	}
	if err := writeSheets(dir, now.Add(-logAge)); err != nil {
		return nil, err
	}
	if err := c.advance(now); err != nil {
		return nil, err
	}
	c.simulated.Hurry(speedUp)
	return c, nil
}

// Config is that of a pipeline for this cluster. Its sink makes a dry run, whose output belongs in Write.
// Of the given configuration it takes the policy, with any labels and budgets, so that a site can try its own.
func (c *Cluster) Config(given *config.Config) *config.Config {
	cfg := config.Default()
	cfg.Cluster = "simulated"
	cfg.Timezone = "UTC"
	cfg.Logs = config.Path(c.log.Path)
	cfg.Prices = c.path(pricesFile)
	cfg.Listen = given.Listen
	cfg.Snapshots.Enabled = false
	cfg.Priority.Enabled = true
	cfg.Priority.DryRun = true

	cfg.Priority.Measure = given.Priority.Measure
	cfg.Priority.Among = given.Priority.Among
	cfg.Priority.Shares = given.Priority.Shares
	cfg.Priority.OverBudget = given.Priority.OverBudget
	cfg.Budgets.File = cmp.Or(given.Budgets.File, c.path(budgetsFile))
	cfg.Labels = map[string]config.Label{"department": {From: policy.Group, File: c.path(departmentsFile)}}
	maps.Copy(cfg.Labels, given.Labels)
	if given.Budgets.File != "" { // whose amounts are in the site's currency
		cfg.Costs.Currency = given.Costs.Currency
		if cfg.Costs.Currency != job.USD {
			cfg.Costs.USDRates = []tariff.USDRate{{Rate: 1}} // the prices are made up in any currency
		}
	}
	return cfg
}

func (c *Cluster) path(name string) config.Path { return config.Path(filepath.Join(c.dir, name)) }

// Run follows the clock until ctx ends.
func (c *Cluster) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-time.After(tick):
			if err := c.advance(now); err != nil {
				return err
			}
		}
	}
}

// advance logs all that happens up to a time.
func (c *Cluster) advance(to time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		record, ok := c.simulated.NextBy(to)
		if !ok {
			return c.log.Flush()
		}
		if err := c.log.Add(record); err != nil {
			return err
		}
	}
}

// Write takes one qalter command, as the sink prints it in a dry run.
func (c *Cluster) Write(command []byte) (int, error) {
	var rung int
	var id string
	if _, err := fmt.Sscanf(string(command), "qalter -l jobs_running=%d %s", &rung, &id); err != nil {
		return 0, fmt.Errorf("the simulation does not know the command %q", command)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id = strings.Trim(id, "'") // an array's id is quoted for the shell
	record, altered := c.simulated.Alter(id, rung)
	if !altered {
		return len(command), nil // the job has started or gone since the sink last heard of it
	}
	return len(command), c.log.Add(record)
}
