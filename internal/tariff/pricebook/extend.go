package pricebook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Extend adds a row for each price that the book lacks or has otherwise, and creates the file if need be.
// A changed price holds from now, so that no run that has started changes its cost. A type's first price has
// no date, and so covers the past. A price of the site's own stays in force.
// There must be at least one price, and all of one region.
//
// The book is left as it was unless Load can read the result with configuredRegion, which is costs.region.
// Otherwise one fetch for a second region would keep the processors from starting.
func Extend(path, configuredRegion string, prices []tariff.Price, now time.Time) (Changes, error) {
	// A link stays a link. A path that cannot be followed is new, or fails when it is read.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := boundedfile.Read(path, maxBookBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Changes{}, fmt.Errorf("price book: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte(typeColumn + "," + onDemandColumn + "\n")
	}
	changes, err := rewrite(path, data, configuredRegion, prices, now)
	if err != nil {
		return Changes{}, fmt.Errorf("price book %s is unchanged: %w", path, err)
	}
	return changes, nil
}

func rewrite(path string, data []byte, configuredRegion string, prices []tariff.Price, now time.Time) (Changes, error) {
	t, err := readTable(data)
	if err != nil {
		return Changes{}, err
	}
	// This comes before the merge, which adds the rightly spelt columns and so would hide the slip for good.
	if err := t.checkSpelling(prices[0].Region); err != nil {
		return Changes{}, err
	}
	changes, err := t.merge(prices, now)
	if err != nil {
		return Changes{}, err
	}
	extended, err := t.Encode()
	if err != nil {
		return Changes{}, err
	}
	if len(extended) > maxBookBytes {
		return Changes{}, fmt.Errorf("it would be larger than the limit of %d MB; remove the rows of regions "+
			"and instance types that you do not use", maxBookBytes/boundedfile.MB)
	}
	if _, err := parse(extended, configuredRegion); err != nil {
		return Changes{}, err
	}
	if changes.Added+changes.Changed+changes.marked == 0 {
		return changes, nil
	}
	return changes, replaceFile(path, extended)
}

// replaceFile never shows a reader half of the book. It keeps the file's owner and mode.
func replaceFile(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".prices-*")
	if err != nil {
		return err
	}
	// These tidy up after a failure. After the rename they have nothing to do.
	defer os.Remove(file.Name())
	defer file.Close()

	mode := fs.FileMode(0o644)
	var old unix.Stat_t
	if unix.Stat(path, &old) == nil {
		mode = fs.FileMode(old.Mode).Perm()
		_ = file.Chown(int(old.Uid), int(old.Gid)) // only root may, and only root would lock the owner out
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
