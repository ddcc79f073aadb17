package pricebook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Changes counts the prices that were given to Extend.
type Changes struct{ Added, Changed, Unchanged int }

// Extend adds a row for each price that the book lacks or has otherwise, and creates the file if need be.
// A changed price holds from now, so that no run that has started changes its cost. A type's first price has
// no date, and so covers the past. There must be at least one price, and all of one region.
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
	s, err := readSheet(data)
	if err != nil {
		return Changes{}, err
	}
	// This comes before the merge, which adds the rightly spelt columns and so would hide the slip for good.
	if err := s.checkSpelling(prices[0].Region); err != nil {
		return Changes{}, err
	}
	changes, err := s.merge(prices, now)
	if err != nil {
		return Changes{}, err
	}
	extended, err := s.encode()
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
	if changes.Unchanged == len(prices) {
		return changes, nil
	}
	return changes, replaceFile(path, extended)
}

func (s *sheet) merge(prices []tariff.Price, now time.Time) (Changes, error) {
	known, err := s.prices()
	if err != nil {
		return Changes{}, err
	}
	book := tariff.NewBook(known, strings.ToLower(prices[0].Region))
	mark := s.decimalMark()
	// The log counts whole seconds, so a run that started within this one must still get the old price.
	nextSecond := now.Truncate(time.Second).Add(time.Second)

	var changes Changes
	for _, price := range prices {
		current, inForce := book.At(price.InstanceType, now)
		switch {
		case !book.Has(price.InstanceType):
			changes.Added++
			s.addRow(price, mark)
		case inForce && sameAmounts(current, price):
			changes.Unchanged++
		default:
			changes.Changed++
			price.From = nextSecond
			s.addRow(price, mark)
		}
	}
	return changes, nil
}

func (s *sheet) addRow(price tariff.Price, mark string) {
	s.addColumn(reservedColumn)
	s.addColumn(regionColumn)
	s.addColumn(fromColumn)
	cells := make([]string, len(s.rows[s.header].cells))
	cells[s.columns[typeColumn]] = price.InstanceType
	cells[s.columns[onDemandColumn]] = formatPrice(price.OnDemand, mark)
	cells[s.columns[reservedColumn]] = formatPrice(price.Reserved, mark)
	cells[s.columns[regionColumn]] = price.Region
	cells[s.columns[fromColumn]] = formatDate(price.From)
	s.rows = append(s.rows, row{cells: cells})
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
