package sheet

import (
	"bytes"
	"encoding/csv"
)

// AddRow adds an empty one at the end.
func (s *Sheet) AddRow() *Row {
	row := &Row{}
	s.rows = append(s.rows, row)
	return row
}

// Set fills a cell, and adds its column if the sheet lacks it.
func (s *Sheet) Set(row *Row, column, value string) {
	header := s.Header()
	if !s.Has(column) {
		s.places[column] = len(header.Cells)
		header.Cells = append(header.Cells, column)
	}
	for len(row.Cells) < len(header.Cells) {
		row.Cells = append(row.Cells, "")
	}
	row.Cells[s.places[column]] = value
}

// Encode writes the sheet in the form in which it was read.
func (s *Sheet) Encode() ([]byte, error) {
	var text bytes.Buffer
	if s.hasBOM {
		text.WriteString(byteOrderMark)
	}
	writer := csv.NewWriter(&text)
	writer.Comma = s.Separator
	writer.UseCRLF = s.hasCRLF
	for _, row := range s.rows {
		if err := writer.Write(row.Cells); err != nil {
			return nil, err
		}
	}
	writer.Flush()
	return text.Bytes(), writer.Error()
}
