// Package labelsheet reads the site's spreadsheets that give users, groups, projects or accounts a label.
package labelsheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const (
	fromColumn    = "effective_from"
	versionColumn = "format_version"
	formatVersion = "1"

	// maxBytes has room for some hundred thousand people.
	maxBytes = 16 * boundedfile.MB
	// maxValueBytes keeps a stray quote from putting the rest of the sheet into each job document.
	maxValueBytes = 200
)

var (
	looksLikeStart = regexp.MustCompile(`^(effective|valid|start|since|from|date)(_(date|since|on|from))?$`)
	looksLikeEnd   = regexp.MustCompile(`^((effective|valid)_(to|until)|to|until|end|end_date)$`)
)

// reader has the names of the two columns that depend on the label.
type reader struct {
	*sheet.Sheet
	keyColumn, valueColumn string
}

// Load reads one label's sheet.
func Load(source tariff.LabelSheet) (*tariff.Label, error) {
	data, err := boundedfile.Read(source.File, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("labels.%s: %w", source.Name, err)
	}
	entries, err := parse(data, source)
	if err != nil {
		return nil, fmt.Errorf("labels.%s: %s: %w", source.Name, source.File, err)
	}
	return tariff.NewLabel(source, entries), nil
}

func parse(data []byte, source tariff.LabelSheet) (entries []tariff.Entry, err error) {
	r := reader{keyColumn: source.Field, valueColumn: sheet.ColumnName(source.Name)}
	r.Sheet, err = sheet.Read(data, sheet.Columns{
		Required: []string{r.keyColumn, r.valueColumn},
		Optional: []string{fromColumn, versionColumn},
	})
	if err != nil {
		return nil, err
	}
	if err := r.checkHeader(); err != nil {
		return nil, fmt.Errorf("line %d: %w", r.Header().Line, err)
	}
	earlier := newSeen()
	for _, row := range r.Body() {
		entry, err := r.entry(row)
		if err == nil {
			err = earlier.add(entry, row.Line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, errors.New("there are no rows below the header")
	}
	return entries, nil
}

// checkHeader refuses dates that would be ignored, since people who have moved would be billed to the wrong payer.
func (r reader) checkHeader() error {
	index, found := r.Misspelt(fromColumn)
	if !found {
		index, found = r.InPlaceOf(fromColumn, looksLikeStart.MatchString)
	}
	if found && len(r.Values(index)) > 0 {
		const format = "the column %.40q would be ignored; call it %s if rows hold from its dates, " +
			"or else something unlike that"
		return fmt.Errorf(format, r.Header().Cells[index], fromColumn)
	}
	for index, heading := range r.Header().Cells {
		if r.IsSitesOwn(index) && looksLikeEnd.MatchString(sheet.ColumnName(heading)) && len(r.Values(index)) > 0 {
			const format = "the column %.40q would be ignored; a row holds until the %s of that %s's next, " +
				"so add such rows, and remove or rename the column"
			return fmt.Errorf(format, heading, fromColumn, r.keyColumn)
		}
	}
	return nil
}

func (r reader) entry(row *sheet.Row) (entry tariff.Entry, err error) {
	if err := r.checkForm(row); err != nil {
		return entry, err
	}
	entry.Key = r.Cell(row, r.keyColumn)
	// A Mac writes é as two characters, and pasted text has blanks of other kinds. Neither makes another payer.
	entry.Value = norm.NFC.String(strings.Join(strings.Fields(r.Cell(row, r.valueColumn)), " "))
	// NA is a blank in a column of prices, but may be a region here.
	if sheet.IsBlank(entry.Value) && !strings.EqualFold(entry.Value, "na") {
		entry.Value = ""
	}
	if date := r.Cell(row, fromColumn); !sheet.IsBlank(date) {
		entry.From, err = tariff.ParseDate(date)
	}
	switch {
	case err != nil:
		return entry, fmt.Errorf("%s: %w", fromColumn, err)
	case entry.Key == "":
		return entry, fmt.Errorf("the row has no %s; give one, or remove the row", r.keyColumn)
	case r.hasUnixNames() && strings.ContainsFunc(entry.Key, isGap):
		const format = "%.60q is not one %s's name; give each a row of its own, and put # before a remark"
		return entry, fmt.Errorf(format, entry.Key, r.keyColumn)
	case len(entry.Value) > maxValueBytes:
		return entry, fmt.Errorf("the %s is longer than %d bytes; look for a stray quote", r.valueColumn, maxValueBytes)
	}
	return entry, nil
}

// hasUnixNames is false for projects and accounts, which can be any text.
func (r reader) hasUnixNames() bool { return r.keyColumn == "user" || r.keyColumn == "group" }

func isGap(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) }

func (r reader) checkForm(row *sheet.Row) error {
	texts := []string{r.Cell(row, r.keyColumn), r.Cell(row, r.valueColumn)}
	version := r.Cell(row, versionColumn)
	switch {
	case version != "" && version != formatVersion:
		return fmt.Errorf("this release reads %s %s, not %.20q; upgrade qstream", versionColumn, formatVersion, version)
	case r.IsTooWide(row):
		return fmt.Errorf("the row has %d cells and the header %d; put double quotes round a name that holds %q, "+
			"and give a column of dates the heading %s", len(row.Cells), len(r.Header().Cells), r.Separator, fromColumn)
	case slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) }):
		return errors.New(`the text is not UTF-8; save the sheet as "CSV UTF-8"`)
	case slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "\n") }):
		return errors.New("a cell goes on in the next line; look for a stray quote")
	}
	return nil
}
