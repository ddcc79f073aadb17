package statement

import (
	"cmp"
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"
)

// format is how a cell is shown.
type format string

const (
	text      format = ""
	general   format = "General"
	count     format = "#,##0"
	quantity  format = "#,##0.000"
	money     format = "#,##0.00"
	fineMoney format = "#,##0.0000"
	moment    format = "yyyy-mm-dd hh:mm:ss"
)

func (f format) alignment() *excelize.Alignment {
	if f == text || f == moment {
		return &excelize.Alignment{Horizontal: "left"}
	}
	return &excelize.Alignment{Horizontal: "right", Indent: 1} // or a number would touch the text beside it
}

type column struct {
	heading string
	width   float64
	format  format
}

// workbook keeps its first error, so that the rows can be written without a check for each.
type workbook struct {
	*excelize.File
	styles map[style]int
	sheets int
	err    error
}

type style struct {
	format format
	isBold bool
}

func newWorkbook() *workbook { return &workbook{File: excelize.NewFile(), styles: map[style]int{}} }

func (b *workbook) check(err error) { b.err = cmp.Or(b.err, err) }

// cell has a value and no formula, so a text stays one whatever it begins with.
func (b *workbook) cell(s style, value any) excelize.Cell {
	id, isKnown := b.styles[s]
	if !isKnown {
		// The family and the size are those of cells without a style.
		definition := excelize.Style{Font: &excelize.Font{Family: "Calibri", Size: 11, Bold: s.isBold}}
		if s.format != text && s.format != general {
			definition.CustomNumFmt = new(string(s.format))
		}
		definition.Alignment = s.format.alignment()
		var err error
		id, err = b.NewStyle(&definition)
		b.check(err)
		b.styles[s] = id
	}
	return excelize.Cell{StyleID: id, Value: value}
}

func (b *workbook) finish(w io.Writer) error {
	if b.err != nil {
		return fmt.Errorf("making the workbook: %w", b.err)
	}
	return b.Write(w)
}

// sheet is written from top to bottom, which takes little memory however many runs there are.
type sheet struct {
	book    *workbook
	stream  *excelize.StreamWriter
	columns []column
	// rows counts those written, and headerRow is the number of the header's.
	rows, headerRow int
}

func (b *workbook) begin(name string, columns []column) *sheet {
	b.sheets++
	if b.sheets == 1 {
		b.check(b.SetSheetName(b.GetSheetName(0), name))
	} else {
		_, err := b.NewSheet(name)
		b.check(err)
	}
	b.check(b.SetSheetProps(name, &excelize.SheetPropsOptions{FitToPage: new(true)}))
	b.check(b.SetPageLayout(name, &excelize.PageLayoutOptions{Orientation: new("landscape"), FitToHeight: new(0)}))
	stream, err := b.NewStreamWriter(name)
	b.check(err)
	s := &sheet{book: b, stream: stream, columns: columns}
	for i, column := range columns {
		s.do(func() error { return stream.SetColWidth(i+1, i+1, column.width) })
	}
	return s
}

// beginList begins a sheet whose header is its first row, and stays in view.
func (b *workbook) beginList(name string, columns []column) *sheet {
	s := b.begin(name, columns)
	frozen := &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
	s.do(func() error { return s.stream.SetPanes(frozen) })
	s.writeHeader()
	return s
}

func (s *sheet) do(step func() error) {
	if s.book.err == nil {
		s.book.check(step())
	}
}

// writePlain writes a row that is no part of the table.
func (s *sheet) writePlain(cells ...any) {
	s.rows++
	s.do(func() error { return s.stream.SetRow(fmt.Sprint("A", s.rows), cells) })
}

func (s *sheet) writeBold(line string) { s.writePlain(s.book.cell(style{isBold: true}, line)) }

func (s *sheet) writeHeader() {
	var cells []any
	for _, column := range s.columns {
		cells = append(cells, s.book.cell(style{format: column.format, isBold: true}, column.heading))
	}
	s.writePlain(cells...)
	s.headerRow = s.rows
}

func (s *sheet) write(values ...any) {
	cells := make([]any, len(values))
	for i, value := range values {
		cells[i] = s.book.cell(style{format: s.columns[i].format}, value)
	}
	s.writePlain(cells...)
}

// writeTotal sums the last column. The formula has its result with it, for readers that calculate nothing.
func (s *sheet) writeTotal(total float64) {
	last := len(s.columns)
	letters, err := excelize.ColumnNumberToName(last)
	s.book.check(err)
	sum := s.book.cell(style{format: s.columns[last-1].format, isBold: true}, total)
	if s.rows > s.headerRow {
		sum.Formula = fmt.Sprintf("SUM(%s%d:%[1]s%[3]d)", letters, s.headerRow+1, s.rows)
	}
	cells := make([]any, last)
	cells[0] = s.book.cell(style{isBold: true}, "total")
	cells[last-1] = sum
	s.writePlain(cells...)
}

func (s *sheet) end() { s.do(func() error { return s.stream.Flush() }) }
