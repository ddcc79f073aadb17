package pricebook

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
)

const (
	typeColumn     = "instance_type"
	onDemandColumn = "usd_per_hour"
	reservedColumn = "reserved_usd_per_hour"
	regionColumn   = "region"
	fromColumn     = "effective_from"
	currencyColumn = "currency"
	// These two have the prices as they were fetched. A row that has others, or none there, is the site's own.
	listColumn         = "list_usd_per_hour"
	listReservedColumn = "list_reserved_usd_per_hour"
	versionColumn      = "format_version"
)

const (
	formatVersion = "1"
	digits        = "0123456789"
	// maxBookBytes has room for 300,000 prices: a thousand instance types in thirty regions, each at ten dates.
	maxBookBytes = 16 * boundedfile.MB
)

var columns = sheet.Columns{
	Required: []string{typeColumn, onDemandColumn},
	Optional: []string{
		reservedColumn, regionColumn, fromColumn, currencyColumn, listColumn, listReservedColumn, versionColumn,
	},
}

var looksDated = regexp.MustCompile(`^(effective|effective_(date|since|on)|valid_(from|since)|from|start_date)$`)

// table is the book's file. It keeps the title and the site's own columns, so that adding prices loses nothing.
type table struct{ *sheet.Sheet }

func readTable(data []byte) (table, error) {
	read, err := sheet.Read(data, columns)
	if err != nil {
		return table{}, err
	}
	if i, found := read.InPlaceOf(fromColumn, looksDated.MatchString); found {
		const format = "line %d: the column %.40q would be ignored; " +
			"call it %s if prices hold from its dates, or else something unlike that"
		return table{}, fmt.Errorf(format, read.Header().Line, read.Header().Cells[i], fromColumn)
	}
	return table{read}, nil
}

// checkSpelling refuses a column that is nearly called like an optional one, and whose values would count there.
// One that changes nothing may stay: it can be the site's own, and an upgrade must not stop for it.
func (t table) checkSpelling(configuredRegion string) error {
	for _, column := range []string{reservedColumn, regionColumn, fromColumn, currencyColumn, versionColumn} {
		if i, found := t.Misspelt(column); found && wouldCount(column, t.Values(i), configuredRegion) {
			return fmt.Errorf("line %d: the column %.40q would be ignored; "+
				"call it %s, or if it is your own, something unlike that", t.Header().Line, t.Header().Cells[i], column)
		}
	}
	return nil
}

func wouldCount(column string, values []string, configuredRegion string) bool {
	return slices.ContainsFunc(values, func(value string) bool {
		switch column {
		case regionColumn:
			return !strings.EqualFold(value, cmp.Or(configuredRegion, values[0]))
		case currencyColumn:
			return parseCurrency(value) != ""
		case versionColumn:
			return value != formatVersion
		default:
			return strings.ContainsAny(value, digits) // as any date or price has, however badly it is written
		}
	})
}
