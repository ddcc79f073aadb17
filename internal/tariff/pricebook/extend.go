package pricebook

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/tariff"
)

// Extend adds a row for each price that the book lacks or has otherwise, and creates the file if need be.
// A changed price holds from now, so that no run that has started changes its cost. A type's first price has
// no date, and so covers the past. The prices are of one region, and configured is costs.region.
func Extend(path, configured string, prices []tariff.Price, now time.Time) (added, changed int, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		data, err = []byte(typeColumn+","+onDemandColumn+"\n"), nil
	}
	if err != nil {
		return 0, 0, fmt.Errorf("price book: %w", err)
	}
	data, added, changed, err = extend(data, configured, prices, now)
	if err == nil && added+changed > 0 {
		err = replaceFile(path, data)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("price book %s is unchanged: %w", path, err)
	}
	return added, changed, nil
}

func extend(data []byte, configured string, prices []tariff.Price, now time.Time) (extended []byte, added, changed int, err error) {
	s, err := readSheet(data)
	if err != nil {
		return nil, 0, 0, err
	}
	known, err := s.prices()
	if err != nil {
		return nil, 0, 0, err
	}
	book, mark := tariff.NewBook(known, strings.ToLower(prices[0].Region)), s.decimalMark()
	for _, price := range prices {
		switch current, inForce := book.At(price.InstanceType, now); {
		case !book.Has(price.InstanceType):
			added++
		case inForce && sameAmounts(current, price):
			continue
		default:
			price.From = now.Truncate(time.Second).Add(time.Second)
			changed++
		}
		s.add(price, mark)
	}
	var text bytes.Buffer
	if bytes.HasPrefix(data, []byte("\ufeff")) {
		text.WriteString("\ufeff")
	}
	writer := csv.NewWriter(&text)
	writer.Comma, writer.UseCRLF = s.separator, bytes.Contains(data, []byte("\r\n"))
	for _, r := range s.rows {
		_ = writer.Write(r.cells) // to memory
	}
	writer.Flush()
	_, err = parse(text.Bytes(), configured) // the processors must be able to read it
	return text.Bytes(), added, changed, err
}

func (s *sheet) add(price tariff.Price, mark string) {
	amount := func(usd float64) string {
		if usd == 0 {
			return ""
		}
		return strings.Replace(strconv.FormatFloat(usd, 'f', -1, 64), ".", mark, 1)
	}
	from := ""
	if !price.From.IsZero() {
		from = price.From.UTC().Format(time.RFC3339)
	}
	header := &s.rows[s.header]
	cells := make([]string, len(header.cells))
	for _, cell := range [][2]string{
		{typeColumn, price.InstanceType}, {onDemandColumn, amount(price.OnDemand)}, {reservedColumn, amount(price.Reserved)},
		{regionColumn, price.Region}, {fromColumn, from},
	} {
		if _, exists := s.columns[cell[0]]; !exists {
			s.columns[cell[0]] = len(header.cells)
			header.cells, cells = append(header.cells, cell[0]), append(cells, "")
		}
		cells[s.columns[cell[0]]] = cell[1]
	}
	s.rows = append(s.rows, row{cells: cells})
}

// replaceFile never shows a reader half of the book.
func replaceFile(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".prices-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	mode := fs.FileMode(0o644)
	var old unix.Stat_t
	if unix.Stat(path, &old) == nil {
		mode = fs.FileMode(old.Mode).Perm()
		_ = file.Chown(int(old.Uid), int(old.Gid)) // only root may, and only root would lock the owner out
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
