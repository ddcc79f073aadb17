package pbs

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// Trouble is something that only a running sink can find out.
// It leaves an empty file beside the budget, for doctor.
type Trouble struct {
	Finding, Remedy string
	suffix          string
}

// The troubles of a sink.
var (
	BudgetShort = Trouble{
		Finding: "jobs end faster than qalter's budget lets the rungs follow, so many starts go to the wrong user",
		Remedy: "set priority.writer to tclsh, or turn the gate on; " +
			"both alter over one connection, which needs no budget",
		suffix: ".short",
	}
	AllRefused = Trouble{
		Finding: "the server refuses the alters of one job after another",
		Remedy:  "look for a modifyjob hook that rejects them, and let it accept a change of qstream's resources",
		suffix:  ".refused",
	}
)

// A sink notes a trouble again while it lasts, and tries a refused job again after ten minutes.
const troubleMemory = 11 * time.Minute

// Note records that a trouble is present.
func (c *Client) Note(trouble Trouble) error {
	if c.budget.file == "" {
		return nil
	}
	path := c.budget.file + trouble.suffix
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// Noted says how long ago a sink on this host last had a trouble, if that was lately.
func (c *Client) Noted(trouble Trouble) (ago time.Duration, lately bool) {
	info, err := os.Stat(c.budget.file + trouble.suffix)
	if c.budget.file == "" || err != nil {
		return 0, false
	}
	ago = time.Since(info.ModTime())
	return ago, ago < troubleMemory
}
