package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/budget/budgetsheet"
	"github.com/qstream-hpc/qstream/internal/nodeclass/owners"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/policy/rosterfiles"
)

func (c *checker) checkSharesAndBudgets(ctx context.Context) {
	watcher, err := rosterfiles.NewWatcher(c.cfg)
	if err != nil {
		c.fail("shares", err.Error(), "")
		return
	}
	roster := watcher.Roster()
	c.checkShares(ctx, roster)
	c.warnOfFreeText("shares", c.cfg.Priority.Among, roster)
	c.checkMembers(ctx, roster.Members)
	c.checkBudgets(roster)
}

// checkShares finds a misspelt name, whose holder would silently have a share of 1.
func (c *checker) checkShares(ctx context.Context, roster *policy.Roster) {
	among := c.cfg.Priority.Among
	exists := holderTest(ctx, among, roster)
	if len(c.cfg.Priority.Shares) == 0 || exists == nil {
		return
	}
	if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(c.cfg.Priority.Shares)), exists); len(unknown) > 0 {
		c.warn("shares", fmt.Sprintf("this host knows no %s called %.300s", among, strings.Join(unknown, " or ")),
			"check priority.shares and priority.among")
		return
	}
	c.ok("shares", "each name in priority.shares is a %s", among)
}

// checkMembers finds a misspelt user, whose jobs would be nobody's. It asks the directory for each, so only for some.
func (c *checker) checkMembers(ctx context.Context, members policy.Members) {
	const mostAsked = 2000
	users := slices.Sorted(maps.Keys(members.Of))
	isUser := func(name string) bool { return owners.IsUser(ctx, name) }
	if unknown := slices.DeleteFunc(users[:min(len(users), mostAsked)], isUser); len(unknown) > 0 {
		names := table.Printable(strings.Join(unknown, " or "))
		c.warn("shares", fmt.Sprintf("this host knows no user called %.300s", names),
			"check the sheet of priority.members")
	}
}

// holderTest is nil where nothing lists the holders.
func holderTest(ctx context.Context, among string, roster *policy.Roster) (exists func(name string) bool) {
	var listed []string
	switch among {
	case policy.User:
		return func(name string) bool { return owners.IsUser(ctx, name) }
	case policy.Group:
		return func(name string) bool {
			_, err := owners.GroupID(ctx, name)
			return err == nil
		}
	case roster.Members.Field:
		listed = slices.Concat(slices.Collect(maps.Values(roster.Members.Of))...)
	case policy.Project, policy.Account:
		return nil
	}
	for _, label := range roster.Labels {
		if label.Name == among {
			listed = label.Values()
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(listed, func(value string) bool { return strings.EqualFold(value, name) })
	}
}

// warnOfFreeText takes a field or label that turns go by.
func (c *checker) warnOfFreeText(topic, field string, roster *policy.Roster) {
	if label, isLabel := c.cfg.Labels[field]; isLabel {
		field = label.From
	}
	if (field == policy.Project || field == policy.Account) && roster.Members.Field != field {
		const format = "PBS lets users name any %s, and so get round %s, unless a hook checks it"
		c.warn(topic, fmt.Sprintf(format, field, topic),
			"give priority.members a sheet with the columns user and "+field)
	}
}

func (c *checker) checkBudgets(roster *policy.Roster) {
	if c.cfg.Budgets.File == "" {
		if c.cfg.Priority.OverBudget == policy.Last {
			c.warn("budgets", "priority.over_budget is last, but there is no budgets.file here",
				"set it wherever qstream process runs")
		}
		return
	}
	book, err := c.loadBudgets()
	if err != nil {
		c.fail("budgets", err.Error(), "")
		return
	}
	isPresent := func(b *budget.Budget) bool { return b.Period.Has(time.Now().Unix()) }
	if slices.ContainsFunc(book.All, isPresent) {
		const format = "%s has %d, by %s; qstream budget names those that no run counts against"
		c.ok("budgets", format, c.cfg.Budgets.File, len(book.All), book.Field)
	} else {
		c.warn("budgets", "no budget's period includes today", "add rows to "+string(c.cfg.Budgets.File))
	}
	if c.cfg.Priority.OverBudget != policy.Last {
		return
	}
	if !roster.Knows(book.Field) {
		c.fail("budgets", policy.WhyNoDemotion(book.Field), "")
	}
	c.warnOfFreeText("budgets", book.Field, roster)
}

func (c *checker) loadBudgets() (*budget.Book, error) {
	settings, err := budgetsheet.SettingsOf(c.cfg)
	if err != nil {
		return nil, err
	}
	return budgetsheet.Load(settings)
}
