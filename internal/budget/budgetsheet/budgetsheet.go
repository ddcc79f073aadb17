// Package budgetsheet reads the site's spreadsheet of budgets.
package budgetsheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/lib/nearest"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
)

const (
	amountColumn   = "amount"
	fromColumn     = "from"
	toColumn       = "to"
	currencyColumn = "currency"
	versionColumn  = "format_version"
	formatVersion  = "1"

	maxBytes = 16 * boundedfile.MB
	// maxValueBytes keeps a stray quote from making a name of the rest of the sheet.
	maxValueBytes = 200
)

var (
	fieldName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,79}$`)
	numbered  = regexp.MustCompile(`^#\d`)
)

// Settings are what the sheet is read with.
type Settings struct {
	File     string
	Currency string
	// Zone is that of the dates that name none.
	Zone *time.Location
	// Labels and Attributes are the site's own fields.
	Labels, Attributes []string
}

// SettingsOf picks them out.
func SettingsOf(cfg *config.Config) (Settings, error) {
	zone, err := cfg.Zone()
	return Settings{
		File: string(cfg.Budgets.File), Currency: cfg.Costs.Currency, Zone: zone,
		Labels: cfg.LabelNames(), Attributes: cfg.Attributes,
	}, err
}

// Load reads the sheet. A fault in it is a fault of the configuration.
func Load(settings Settings) (*budget.Book, error) {
	data, err := boundedfile.Read(settings.File, maxBytes)
	if err != nil {
		return nil, config.Invalid("budgets.file: %w", err)
	}
	book, err := parse(data, settings)
	if err != nil {
		return nil, config.Invalid("budgets.file: %s: %w", settings.File, err)
	}
	return book, nil
}

type reader struct {
	*sheet.Sheet
	Settings
	// field is what the first column names, and valueColumn that column.
	field, valueColumn string
}

func parse(data []byte, settings Settings) (*budget.Book, error) {
	r, err := newReader(data, settings)
	if err != nil {
		return nil, err
	}
	var budgets []budget.Budget
	lineOf := map[budget.Key]int{}
	for _, row := range r.Body() {
		next, err := r.budget(row)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		key := budget.KeyOf(r.field, next.Value, next.Period)
		if earlier, isTwice := lineOf[key]; isTwice {
			const format = "line %d: %.60q has a budget for that period on line %d; keep one, with the whole amount"
			return nil, fmt.Errorf(format, row.Line, next.Value, earlier)
		}
		lineOf[key] = row.Line
		budgets = append(budgets, next)
	}
	if len(budgets) == 0 { // as after an export that failed, which must not lift every limit
		return nil, errors.New("there are no rows below the header")
	}
	return budget.NewBook(r.field, settings.Labels, budgets), nil
}

// newReader reads twice, since only the header tells which column names the rows.
func newReader(data []byte, settings Settings) (*reader, error) {
	columns := sheet.Columns{
		Required: []string{amountColumn, fromColumn, toColumn},
		Optional: []string{currencyColumn, versionColumn},
	}
	table, err := sheet.Read(data, columns)
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, errors.New("no row is a header such as project,amount,from,to, " +
			"with the last three spelt just so; " +
			"save the sheet as CSV, with that above the other rows")
	}
	if err != nil {
		return nil, err
	}
	r := &reader{Settings: settings}
	header := table.Header()
	first := slices.IndexFunc(header.Cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
	if !table.IsSitesOwn(first) {
		const format = "line %d: the first column must name whose budgets they are, as project does"
		return nil, fmt.Errorf(format, header.Line)
	}
	r.valueColumn = sheet.ColumnName(header.Cell(first))
	r.field, err = r.fieldCalled(header.Cell(first))
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", header.Line, err)
	}
	columns.Required = slices.Insert(columns.Required, 0, r.valueColumn)
	r.Sheet, err = sheet.Read(data, columns)
	if err != nil {
		return nil, err
	}
	return r, r.checkIgnored()
}

// checkIgnored refuses a column or a row that looks as if it were meant to count.
func (r *reader) checkIgnored() error {
	header := r.Header()
	if index, found := r.Misspelt(currencyColumn); found {
		const format = "line %d: the column %.40q would be ignored; call it %s, or something unlike that"
		return fmt.Errorf(format, header.Line, header.Cell(index), currencyColumn)
	}
	fields := slices.Concat([]string{"cluster", "queue", "user", "group", "project", "account"}, r.Labels)
	for _, heading := range r.Ignored() {
		if slices.Contains(fields, sheet.ColumnName(heading)) {
			const format = "line %d: budgets go by the first column alone, so %.40q would not narrow them; " +
				"remove that column, or if it is a note, call it something else"
			return fmt.Errorf(format, header.Line, heading)
		}
	}
	for _, row := range r.Remarks() {
		if value := r.Cell(row, r.valueColumn); numbered.MatchString(value) && r.Cell(row, amountColumn) != "" {
			const format = "line %d: a row that begins with # is a remark, so %.40q can have no budget; " +
				"if it is one, put a blank after the #"
			return fmt.Errorf(format, row.Line, value)
		}
	}
	return nil
}

// fieldCalled takes a heading that is like no known field for a resource of the site's.
func (r *reader) fieldCalled(heading string) (string, error) {
	known := slices.Concat(r.Labels, r.Attributes)
	for _, field := range document.All {
		known = append(known, field.Name)
	}
	name := strings.TrimPrefix(strings.TrimPrefix(sheet.ColumnName(heading), "qstream."), "labels.")
	for _, field := range known {
		if sheet.ColumnName(field) == name {
			return field, nil
		}
	}
	like := nearest.Search{Wanted: name}
	like.Offer(known...)
	const remedy = "if it is a resource of your own, list it in attributes"
	switch {
	case like.IsSlip():
		return "", fmt.Errorf("no field or label is called %.40q; write %s, or %s", heading, like.Nearest, remedy)
	case !fieldName.MatchString(heading):
		const format = "the first column, %.40q, must be called after a field or label, such as project"
		return "", fmt.Errorf(format, heading)
	}
	return heading, nil
}

func (r *reader) budget(row *sheet.Row) (next budget.Budget, err error) {
	if err := r.checkForm(row); err != nil {
		return next, err
	}
	// A Mac writes é as two characters, and pasted text has blanks of other kinds.
	next.Value = norm.NFC.String(strings.Join(strings.Fields(r.Cell(row, r.valueColumn)), " "))
	next.Amount, err = parseAmount(r.Cell(row, amountColumn), r.Currency, r.Separator)
	if err != nil {
		return next, err
	}
	next.Period, err = parsePeriod(r.Cell(row, fromColumn), r.Cell(row, toColumn), r.Zone)
	return next, err
}

func (r *reader) checkForm(row *sheet.Row) error {
	value := r.Cell(row, r.valueColumn)
	version := r.Cell(row, versionColumn)
	currency := r.Cell(row, currencyColumn)
	switch {
	case version != "" && version != formatVersion:
		return fmt.Errorf("this release reads %s %s, not %.20q; upgrade qstream", versionColumn, formatVersion, version)
	case r.IsTooWide(row):
		return fmt.Errorf("the row has %d cells and the header %d; write the amount without %q, or put it in quotes",
			len(row.Cells), len(r.Header().Cells), r.Separator)
	case value == "":
		return fmt.Errorf("the row has no %s; give one, or remove the row", r.field)
	case !utf8.ValidString(value):
		return errors.New(`the text is not UTF-8; save the sheet as "CSV UTF-8"`)
	case len(value) > maxValueBytes || strings.Contains(value, "\n"):
		return fmt.Errorf("the %s is too long for one, or goes on in the next line; look for a stray quote", r.field)
	case r.field == "project" && value == job.NoLabel:
		return errors.New("PBS gives a job that names no project the project _pbs_project_default; write that")
	case currency != "" && !isCurrency(currency, r.Currency):
		return fmt.Errorf("the currency is %.20q, and costs are in %s; convert the amount", currency, r.Currency)
	}
	return nil
}
