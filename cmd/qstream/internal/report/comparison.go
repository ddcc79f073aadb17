package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// Comparison sums two versions of the same history, to show the groups in which they differ.
type Comparison struct {
	before, after *Report
	afterRuns     *counter
	// otherCurrency is one that the index has, and that is not the configured one.
	otherCurrency string
}

// NewComparison returns an empty one.
func NewComparison(options Options) *Comparison {
	c := &Comparison{before: New(options), after: New(options)}
	// A field that either version has is rightly spelt.
	c.after.bySearches = c.before.bySearches
	c.afterRuns = newCounter(c.after)
	return c
}

// AddBefore takes a run's final document, as an index has it.
func (c *Comparison) AddBefore(data []byte) error {
	run, err := document.Decode(data)
	if err != nil {
		return fmt.Errorf("reading a job document: %w", err)
	}
	if _, isPriced := run.Number("cost"); isPriced && run.Currency() != c.after.Currency {
		c.otherCurrency = run.Currency()
	}
	c.before.add(run)
	return nil
}

// AddAfter takes documents as a topic has them, with repeats and corrections.
func (c *Comparison) AddAfter(ctx context.Context, run wire.Document) error {
	return c.afterRuns.add(ctx, run)
}

// Write gives a row to each group that changes, and names the fields that may be misspelt. It ends the comparison.
func (c *Comparison) Write(w io.Writer) error {
	if err := c.afterRuns.finish(); err != nil {
		return err
	}
	c.after.hasReadRun = c.after.hasReadRun || c.before.hasReadRun
	text := c.table()
	for _, remark := range slices.Concat(c.after.unmatched(), c.after.EmptyColumns()) {
		text += remark + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

func (c *Comparison) table() string {
	by := c.after.By
	changes := c.changes()
	if len(changes) == 0 {
		return fmt.Sprintf("By %s, no group would change.\n", strings.Join(by, ","))
	}
	header := append(slices.Clone(by),
		"runs", "after", "change", "core-hours", "after", "change", "cost", "after", "change", "unpriced", "after")
	lines := [][]string{header}
	for _, change := range changes {
		lines = append(lines, change.tableCells())
	}
	label := c.after.labelledRow("all runs", Sum{}).Values
	total := groupChange{values: label, before: c.before.Total, after: c.after.Total}
	lines = append(lines, total.tableCells())
	const format = "The groups that would change, in time zone %s. Costs are in %s.\n"
	title := fmt.Sprintf(format, c.after.Zone, c.after.Currency)
	if other := c.otherCurrency; other != "" {
		title += "Some of those before are in " + other + ", so their change includes that of the currency.\n"
	}
	return title + table.Align(lines, len(by))
}

// changes are the largest first, or in order of time if the first field is a period.
func (c *Comparison) changes() []groupChange {
	groups := map[string]groupChange{}
	for key, row := range c.before.rows {
		groups[key] = groupChange{values: row.Values, before: row.Sum}
	}
	for key, row := range c.after.rows {
		groups[key] = groupChange{values: row.Values, before: groups[key].before, after: row.Sum}
	}
	changes := slices.DeleteFunc(slices.Collect(maps.Values(groups)), groupChange.isNone)
	slices.SortFunc(changes, func(a, b groupChange) int {
		return cmp.Or(
			c.after.comparePeriods(a.values, b.values),
			cmp.Compare(math.Abs(b.cost()), math.Abs(a.cost())),
			cmp.Compare(math.Abs(b.coreHours()), math.Abs(a.coreHours())),
			slices.Compare(a.values, b.values),
		)
	})
	return changes
}

// groupChange is one group's figures in both versions. Its differences are rounded as they are shown,
// because the same amounts, summed in another order, differ in their last digits.
type groupChange struct {
	values        []string
	before, after Sum
}

func (g groupChange) cost() float64 { return roundTo(100, g.after.Cost()-g.before.Cost()) }
func (g groupChange) coreHours() float64 {
	return roundTo(10, g.after.CoreHours()-g.before.CoreHours())
}

// roundTo rounds to a whole number of parts, such as 100 for cents. It never gives -0.
func roundTo(parts, amount float64) float64 {
	rounded := math.Round(amount*parts) / parts
	if rounded == 0 {
		return 0
	}
	return rounded
}

func (g groupChange) isNone() bool {
	sameRuns := g.before.Jobs == g.after.Jobs && g.before.Unpriced == g.after.Unpriced
	return sameRuns && g.cost() == 0 && g.coreHours() == 0
}

func (g groupChange) tableCells() []string {
	return append(table.PrintableCells(g.values...),
		fmt.Sprint(g.before.Jobs),
		fmt.Sprint(g.after.Jobs),
		fmt.Sprintf("%+d", g.after.Jobs-g.before.Jobs),
		fmt.Sprintf("%.1f", g.before.CoreHours()),
		fmt.Sprintf("%.1f", g.after.CoreHours()),
		fmt.Sprintf("%+.1f", g.coreHours()),
		g.before.costCell(),
		g.after.costCell(),
		fmt.Sprintf("%+.2f", g.cost()),
		fmt.Sprint(g.before.Unpriced),
		fmt.Sprint(g.after.Unpriced),
	)
}
