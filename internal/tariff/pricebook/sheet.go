package pricebook

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	typeColumn     = "instance_type"
	onDemandColumn = "usd_per_hour"
	reservedColumn = "reserved_usd_per_hour"
	regionColumn   = "region"
	fromColumn     = "effective_from"
	versionColumn  = "format_version"
)

const (
	formatVersion = "1"
	byteOrderMark = "\ufeff"
	separators    = ",;\t|"
	digits        = "0123456789"
)

var columnNames = []string{typeColumn, onDemandColumn, reservedColumn, regionColumn, fromColumn, versionColumn}

var looksDated = regexp.MustCompile(`^(effective|effective_(date|since|on)|valid_(from|since)|from|start_date)$`)

// sheet is the file as a spreadsheet sees it. It keeps the title and the site's
// own columns, so that adding prices loses nothing.
type sheet struct {
	separator rune
	// hasBOM and hasCRLF are kept for writing, so that the site's spreadsheet opens the file as before.
	hasBOM, hasCRLF bool

	rows   []row
	header int // index in rows
	// columns says where each of our columns is. It is nil until the header has been found.
	columns map[string]int
}

type row struct {
	line  int
	cells []string
}

var errNoHeader = errors.New("no row names the columns " + typeColumn + " and " + onDemandColumn +
	"; save the book as CSV, with that header above the prices")

func readSheet(data []byte) (*sheet, error) {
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
		s := &sheet{
			separator: separator,
			hasBOM:    bytes.HasPrefix(data, []byte(byteOrderMark)),
			hasCRLF:   bytes.Contains(data, []byte("\r\n")),
		}
		err := s.read(text)
		if s.columns == nil {
			continue // an error then says nothing of the file
		}
		return s, err
	}
	return nil, errNoHeader
}

func (s *sheet) read(text []byte) error {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = s.separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = s.separator != '\t'
	for {
		// Below the header a stray quote could swallow rows, and must be an error.
		reader.LazyQuotes = s.columns == nil
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w; put double quotes round that cell, and double those inside it", err)
		}
		line, _ := reader.FieldPos(0)
		s.rows = append(s.rows, row{line, cells})
		if s.columns == nil {
			if err := s.tryHeader(cells); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
}

// columnName makes "Instance Type" and instance_type the same.
func columnName(cell string) string {
	isGap := func(c rune) bool { return c == '_' || c == '-' || unicode.IsSpace(c) }
	words := strings.FieldsFunc(strings.ToLower(cell), isGap)
	return strings.Join(words, "_")
}

// tryHeader takes the row that was read last for the header, if it names the two columns that a book needs.
func (s *sheet) tryHeader(cells []string) error {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = columnName(cell)
	}
	if !slices.Contains(names, typeColumn) || !slices.Contains(names, onDemandColumn) {
		return nil
	}
	s.header = len(s.rows) - 1
	s.columns = map[string]int{}
	for i, name := range names {
		if _, twice := s.columns[name]; twice {
			return fmt.Errorf("there are two columns called %s; remove or rename one", name)
		}
		if slices.Contains(columnNames, name) {
			s.columns[name] = i
		}
	}
	_, isDated := s.columns[fromColumn]
	if i := slices.IndexFunc(names, looksDated.MatchString); i >= 0 && !isDated {
		return fmt.Errorf("the column %.40q would be ignored; "+
			"call it %s if prices hold from its dates, or else something unlike that", cells[i], fromColumn)
	}
	return nil
}

func (s *sheet) cell(r row, column string) string {
	if i, ok := s.columns[column]; ok {
		return r.cell(i)
	}
	return ""
}

func (r row) cell(index int) string {
	if index < len(r.cells) {
		return strings.TrimSpace(r.cells[index])
	}
	return ""
}

// body leaves out the title, the header and its repeats, comments, and rows with nothing in our columns.
func (s *sheet) body() (rows []row) {
	typeHeading := s.cell(s.rows[s.header], typeColumn)
	for _, r := range s.rows[s.header+1:] {
		instanceType := s.cell(r, typeColumn)
		isFilled := slices.ContainsFunc(columnNames, func(column string) bool { return s.cell(r, column) != "" })
		isComment := strings.HasPrefix(instanceType, "#") || len(r.cells) == 1 && strings.HasPrefix(r.cells[0], "#")
		isHeader := strings.EqualFold(instanceType, typeHeading)
		if isFilled && !isComment && !isHeader {
			rows = append(rows, r)
		}
	}
	return rows
}

// addColumn does nothing if the sheet has the column.
func (s *sheet) addColumn(name string) {
	if _, exists := s.columns[name]; exists {
		return
	}
	header := &s.rows[s.header]
	s.columns[name] = len(header.cells)
	header.cells = append(header.cells, name)
}

func (s *sheet) encode() ([]byte, error) {
	var text bytes.Buffer
	if s.hasBOM {
		text.WriteString(byteOrderMark)
	}
	writer := csv.NewWriter(&text)
	writer.Comma = s.separator
	writer.UseCRLF = s.hasCRLF
	for _, r := range s.rows {
		if err := writer.Write(r.cells); err != nil {
			return nil, err
		}
	}
	writer.Flush()
	return text.Bytes(), writer.Error()
}
