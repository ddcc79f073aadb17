package rosterfiles

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/lib/sheet"
	"github.com/qstream-hpc/qstream/internal/policy"
)

const (
	versionColumn = "format_version"
	formatVersion = "1"

	// maxBytes has room for some hundred thousand memberships.
	maxBytes = 16 * boundedfile.MB
)

var misleadingColumns = []string{policy.Account, "from", "to", "until", "effective_from"}

// loadMembers reads a sheet that has a row for each user and project, or each user and account.
func loadMembers(path string) (policy.Members, error) {
	data, err := boundedfile.Read(path, maxBytes)
	if err != nil {
		return policy.Members{}, err
	}
	members, err := parseMembers(data)
	if err != nil {
		return members, fmt.Errorf("%s: %w", path, err)
	}
	return members, nil
}

func parseMembers(data []byte) (policy.Members, error) {
	members := policy.Members{Field: policy.Project, Of: map[string][]string{}}
	table, err := readWith(data, policy.Project)
	if err != nil {
		ofAccounts, accountErr := readWith(data, policy.Account)
		if accountErr != nil {
			return members, err
		}
		members.Field = policy.Account
		table = ofAccounts
	}
	for _, heading := range table.Ignored() {
		if slices.Contains(misleadingColumns, sheet.ColumnName(heading)) {
			const format = "line %d: the column %.40q would be ignored, as the sheet only pairs users with each %s; " +
				"remove it, or if it is a note, call it something else"
			return members, fmt.Errorf(format, table.Header().Line, heading, members.Field)
		}
	}
	// Two spellings of a project would be two holders, each with a share.
	spellings := map[string]string{}
	for _, row := range table.Body() {
		if err := checkRow(table, row, members.Field); err != nil {
			return members, fmt.Errorf("line %d: %w", row.Line, err)
		}
		value := norm.NFC.String(table.Cell(row, members.Field)) // a Mac writes é as two characters
		folded := strings.ToLower(value)
		if spellings[folded] == "" {
			spellings[folded] = value
		}
		user := strings.ToLower(table.Cell(row, policy.User))
		members.Of[user] = append(members.Of[user], spellings[folded])
	}
	if len(members.Of) == 0 {
		return members, errors.New("there are no rows below the header")
	}
	return members, nil
}

func readWith(data []byte, field string) (*sheet.Sheet, error) {
	return sheet.Read(data, sheet.Columns{Required: []string{policy.User, field}, Optional: []string{versionColumn}})
}

func checkRow(table *sheet.Sheet, row *sheet.Row, field string) error {
	user := table.Cell(row, policy.User)
	value := table.Cell(row, field)
	version := table.Cell(row, versionColumn)
	isGap := func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) }
	switch {
	case version != "" && version != formatVersion:
		return fmt.Errorf("this release reads %s %s, not %.20q; upgrade qstream", versionColumn, formatVersion, version)
	case user == "" || value == "":
		return fmt.Errorf("a row needs both its user and its %s", field)
	case !utf8.ValidString(user + value):
		return errors.New(`the text is not UTF-8; save the sheet as "CSV UTF-8"`)
	case strings.ContainsFunc(user, isGap):
		return fmt.Errorf("%.60q is not one user's name; give each user a row of their own", user)
	case table.IsTooWide(row), strings.ContainsAny(value, ",;\n"):
		return fmt.Errorf("give each pair of user and %s a row of its own", field)
	}
	return nil
}
