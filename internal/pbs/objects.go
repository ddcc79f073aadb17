package pbs

import (
	"context"
	"errors"
	"maps"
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
	if kind == "node" {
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

// ReadObjects reads what qmgr's list and qstat -f print about one kind of object.
func ReadObjects(text string) Objects {
	objects := Objects{}
	for _, ofKind := range readKinds(text) {
		maps.Copy(objects, ofKind)
	}
	return objects
}

// readKinds sorts objects by the word that introduces them, such as Queue. A tab begins the rest of a long value.
// An attribute that is listed several times, as a limit is for each entity, becomes one list.
func readKinds(text string) map[string]Objects {
	kinds := map[string]Objects{}
	var object Object
	for line := range strings.Lines(strings.ReplaceAll(text, "\n\t", "")) {
		if words := strings.Fields(line); len(words) == 2 && line[0] != ' ' && line[0] != '#' {
			kind, name := words[0], words[1]
			if kinds[kind] == nil {
				kinds[kind] = Objects{}
			}
			object = Object{}
			kinds[kind][name] = object
			continue
		}
		name, value, isAttribute := strings.Cut(line, " = ")
		if !isAttribute || object == nil {
			continue
		}
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		if earlier := object[name]; earlier != "" {
			value = earlier + "," + value
		}
		object[name] = value
	}
	return kinds
}

// Settings are what a server, its queues and its schedulers are set to, and their states.
type Settings struct {
	Server             Object
	Queues, Schedulers Objects
}

// Settings asks for them over one connection.
func (c *Client) Settings(ctx context.Context) (*Settings, error) {
	output, err := c.RunWith(ctx, "list server\nlist queue @default\nlist sched\n", "qmgr")
	if err != nil {
		return nil, err
	}
	return ReadSettings(string(output))
}

// ReadSettings reads qmgr's lists of the server, the queues and the schedulers.
func ReadSettings(text string) (*Settings, error) {
	kinds := readKinds(text)
	for _, server := range kinds["Server"] {
		return &Settings{Server: server, Queues: kinds["Queue"], Schedulers: kinds["Sched"]}, nil
	}
	return nil, errors.New("qmgr describes no server")
}
