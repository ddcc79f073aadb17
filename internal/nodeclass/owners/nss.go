package owners

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// A static Go binary reads only /etc/group. id and getent go through NSS, and so see LDAP and SSSD.
// Groups are compared by number, because a directory's names can hold blanks and differ in case.

const lookUpTimeout = 10 * time.Second

// GroupID returns the number of a Unix group.
func GroupID(ctx context.Context, group string) (string, error) {
	entry, err := ask(ctx, "getent", "group", "--", group)
	if err != nil {
		return "", err
	}
	fields := strings.Split(entry, ":")
	if len(fields) < 4 || !isNumber(fields[2]) {
		return "", fmt.Errorf("getent printed %.80q, which is not a group's entry", entry)
	}
	return fields[2], nil
}

// IsUser reports whether the system knows a user.
func IsUser(ctx context.Context, name string) bool {
	_, err := groupIDsOf(ctx, name)
	return err == nil
}

// groupIDsOf returns the numbers of a user's primary and supplementary groups.
func groupIDsOf(ctx context.Context, user string) ([]string, error) {
	list, err := ask(ctx, "id", "-G", "--", user)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(list)
	if !isNumber(strings.Join(ids, "")) {
		return nil, fmt.Errorf("id printed %.80q, which is not a list of groups", list)
	}
	return ids, nil
}

func ask(ctx context.Context, command string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return string(out), nil
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
