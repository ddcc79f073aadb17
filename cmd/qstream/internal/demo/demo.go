// Package demo plays a simulated cluster in real time: it writes an accounting log, and obeys qalter commands.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs/simulate"
	"github.com/qstream-hpc/qstream/internal/stage"
)

const (
	history = 8 * 24 * time.Hour
	// From the present on, jobs take about a minute and not an hour, so that there is something to see.
	hurry = 60
	tick  = 100 * time.Millisecond
)

// Cluster keeps its files in one folder.
type Cluster struct {
	dir string

	mu        sync.Mutex
	simulated *simulate.Cluster
	log       *simulate.Folder
}

// New writes the price book, and the log of the last days.
func New(dir string) (*Cluster, error) {
	now := time.Now().UTC()
	c := &Cluster{dir: dir, log: &simulate.Folder{Path: filepath.Join(dir, "accounting")}}
	c.simulated = simulate.New(simulate.Options{Seed: 7, Start: now.Add(-history), Waiting: 60, OfficeHours: true})
	if err := os.WriteFile(filepath.Join(dir, "prices.csv"), []byte(simulate.Prices), 0o600); err != nil {
		return nil, err
	}
	err := c.advance(now)
	c.simulated.Hurry(hurry)
	return c, err
}

// Config is that of a pipeline for this cluster. Its sink makes a dry run, whose output belongs in Write.
func (c *Cluster) Config() *config.Config {
	cfg := config.Default()
	cfg.Cluster, cfg.Timezone, cfg.Snapshots.Enabled = "simulated", "UTC", false
	cfg.Logs, cfg.Prices = config.Path(c.log.Path), config.Path(filepath.Join(c.dir, "prices.csv"))
	cfg.Priority.Enabled, cfg.Priority.DryRun = true, true
	return cfg
}

// Run follows the clock until ctx ends.
func (c *Cluster) Run(ctx context.Context, _ stage.Env) error {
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

func (c *Cluster) advance(to time.Time) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for record, ok := c.simulated.NextBy(to); ok && err == nil; record, ok = c.simulated.NextBy(to) {
		err = c.log.Add(record)
	}
	return errors.Join(err, c.log.Flush())
}

// Write takes one qalter command.
func (c *Cluster) Write(command []byte) (int, error) {
	var rung int
	var id string
	if _, err := fmt.Sscanf(string(command), "qalter -l jobs_running=%d %s", &rung, &id); err != nil {
		return 0, fmt.Errorf("the simulation does not know the command %q", command)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if record, altered := c.simulated.Alter(strings.Trim(id, "'"), rung); altered {
		return len(command), c.log.Add(record)
	}
	return len(command), nil
}
