package pbs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
)

// Object is a server, scheduler, queue, node, resource or hook, with its attributes as PBS lists them.
type Object map[string]string

// Items splits an attribute that is a list.
func (o Object) Items(attribute string) []string {
	return strings.FieldsFunc(o[attribute], func(c rune) bool { return c == ',' || c == ' ' || c == '"' })
}

// Objects are the objects of one kind, by name.
type Objects map[string]Object

// List asks qmgr for all objects of a kind.
func (c *Client) List(ctx context.Context, kind string) (Objects, error) {
	directive := "list " + kind
	if kind == "queue" || kind == "node" {
		directive += " @default"
	}
	output, err := c.Run(ctx, "qmgr", "-c", directive)
	// A server without nodes calls that an error.
	if exit, ok := errors.AsType[*exitError](err); ok && strings.Contains(exit.Stderr, "no node list") {
		return Objects{}, nil
	}
	return ReadObjects(string(output)), err
}

// Server returns the server's attributes.
func (c *Client) Server(ctx context.Context) (Object, error) {
	output, err := c.Run(ctx, "qstat", "-B", "-f")
	if err != nil {
		return nil, err
	}
	for _, server := range ReadObjects(string(output)) {
		return server, nil
	}
	return nil, errors.New("qstat -B -f describes no server")
}

// ReadObjects reads what qmgr's list and qstat -f print. A tab begins the rest of a long value.
func ReadObjects(text string) Objects {
	objects := Objects{}
	var object Object
	for line := range strings.Lines(strings.ReplaceAll(text, "\n\t", "")) {
		name, value, isAttribute := strings.Cut(line, " = ")
		if words := strings.Fields(line); len(words) == 2 && line[0] != ' ' && line[0] != '#' {
			object = Object{}
			objects[words[1]] = object
		} else if isAttribute && object != nil {
			object[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return objects
}

// CheckOperator says why this process may not see and alter all jobs, given the server's attributes.
func CheckOperator(server Object) error {
	if os.Geteuid() == 0 {
		return nil
	}
	self, err := user.Current()
	if err != nil {
		return err
	}
	isSelf := func(entry string) bool { return strings.HasPrefix(entry, self.Username+"@") }
	if slices.ContainsFunc(slices.Concat(server.Items("operators"), server.Items("managers")), isSelf) {
		return nil
	}
	return fmt.Errorf("%s is not a PBS operator", self.Username)
}
