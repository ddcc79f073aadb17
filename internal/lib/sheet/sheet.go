// Package sheet reads a table as spreadsheets save it and people type it: with any usual separator, a byte order
// mark, a title above the header, remarks, and columns of the site's own. It can write it back with all of those.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\ufeff"
	separators    = ",;\t|"
)

// ErrNoHeader is followed by the names of the required columns.
var ErrNoHeader = errors.New("no row names the columns")

// Columns are those that a reader knows, as [ColumnName] spells them.
type Columns struct {
	// Required tell the header from a title. The first is the key of a row.
	Required, Optional []string
}

func (c Columns) all() []string { return slices.Concat(c.Required, c.Optional) }

// Sheet is all of a file's rows.
type Sheet struct {
	Separator rune
	// hasBOM and hasCRLF are kept for writing, so that the site's spreadsheet opens the file as before.
	hasBOM, hasCRLF bool

	known  Columns
	rows   []*Row
	header int // index in rows
	// places says where each known column is. It is nil until the header has been found.
	places map[string]int
}

// Row is one line of the file, or several if a cell has line breaks.
type Row struct {
	Line  int
	Cells []string
}

// Read finds the header, and refuses what is no table below it.
func Read(data []byte, known Columns) (*Sheet, error) {
	text, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	if err := checkShape(text); err != nil {
		return nil, err
	}
	// The right separator is the one that gives a header.
	for _, separator := range separators {
		s := &Sheet{
			Separator: separator,
			hasBOM:    bytes.HasPrefix(data, []byte(byteOrderMark)),
			hasCRLF:   bytes.Contains(data, []byte("\r\n")),
			known:     known,
		}
		err := s.read(text)
		if s.places == nil {
			continue // an error then says nothing of the file
		}
		return s, err
	}
	const format = "%w %s; save the sheet as CSV, with that header above the other rows"
	return nil, fmt.Errorf(format, ErrNoHeader, strings.Join(known.Required, " and "))
}

func (s *Sheet) read(text []byte) error {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = s.Separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = s.Separator != '\t'
	for {
		// Below the header a stray quote could swallow rows, and must be an error.
		reader.LazyQuotes = s.places == nil
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w; put double quotes round that cell, and double those inside it", err)
		}
		line, _ := reader.FieldPos(0)
		s.rows = append(s.rows, &Row{line, cells})
		if s.places == nil {
			if err := s.tryHeader(cells); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
}

// ColumnName makes "Instance Type" and instance_type the same.
func ColumnName(heading string) string {
	isGap := func(c rune) bool { return c == '_' || c == '-' || unicode.IsSpace(c) }
	words := strings.FieldsFunc(strings.ToLower(heading), isGap)
	return strings.Join(words, "_")
}

// tryHeader takes the row that was read last for the header, if it names the required columns.
func (s *Sheet) tryHeader(cells []string) error {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = ColumnName(cell)
	}
	for _, required := range s.known.Required {
		if !slices.Contains(names, required) {
			return nil
		}
	}
	s.header = len(s.rows) - 1
	s.places = map[string]int{}
	known := s.known.all()
	for i, name := range names {
		if s.Has(name) {
			return fmt.Errorf("there are two columns called %s; remove or rename one", name)
		}
		if slices.Contains(known, name) {
			s.places[name] = i
		}
	}
	return nil
}

// Header is the row that names the columns.
func (s *Sheet) Header() *Row { return s.rows[s.header] }

// Has reports whether the sheet has a known column.
func (s *Sheet) Has(column string) bool {
	_, has := s.places[column]
	return has
}

// Place is the index of a column that the sheet has.
func (s *Sheet) Place(column string) int { return s.places[column] }

// IsSitesOwn reports whether the column at an index has a heading, and one that the reader does not know.
func (s *Sheet) IsSitesOwn(index int) bool {
	name := ColumnName(s.Header().Cell(index))
	return name != "" && !s.Has(name)
}

// Cell is "" for a column that the sheet lacks.
func (s *Sheet) Cell(row *Row, column string) string {
	if !s.Has(column) {
		return ""
	}
	return row.Cell(s.places[column])
}

// Cell has no blanks round it, and is "" beyond the row's end.
func (r *Row) Cell(index int) string {
	if index < len(r.Cells) {
		return strings.TrimSpace(r.Cells[index])
	}
	return ""
}

// Body leaves out the title, the header and its repeats, remarks, and rows with nothing in the known columns.
func (s *Sheet) Body() (rows []*Row) {
	known := s.known.all()
	for _, row := range s.rows[s.header+1:] {
		isFilled := slices.ContainsFunc(known, func(column string) bool { return s.Cell(row, column) != "" })
		if isFilled && !s.isRemark(row) && !s.repeatsHeader(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Remarks are the rows below the header that begin with #.
func (s *Sheet) Remarks() []*Row {
	return slices.DeleteFunc(slices.Clone(s.rows[s.header+1:]), func(row *Row) bool { return !s.isRemark(row) })
}

func (s *Sheet) isRemark(row *Row) bool {
	key := s.Cell(row, s.known.Required[0])
	return strings.HasPrefix(key, "#") || len(row.Cells) == 1 && strings.HasPrefix(row.Cells[0], "#")
}

// repeatsHeader asks more than the key's heading, since a user may well be called "user".
func (s *Sheet) repeatsHeader(row *Row) bool {
	differs := func(column string) bool { return ColumnName(s.Cell(row, column)) != column }
	return !slices.ContainsFunc(s.known.Required, differs)
}

// IsTooWide reports whether a row has values beyond the header's last column.
func (s *Sheet) IsTooWide(row *Row) bool {
	width := len(s.Header().Cells)
	return len(row.Cells) > width && strings.TrimSpace(strings.Join(row.Cells[width:], "")) != ""
}

// IsBlank knows the ways in which people say that there is no value.
func IsBlank(text string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none"}, strings.ToLower(text))
}
