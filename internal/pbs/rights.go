package pbs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
)

// ErrNoRights means that the server lets this process neither see nor alter other users' jobs.
var ErrNoRights = errors.New("not a PBS operator or manager")

const unknownQueue = 15018

// CheckRights asks the server itself, since being root counts only on the server's own host.
// It changes a queue that does not exist: the server checks the caller's rights before it looks for the queue.
func (c *Client) CheckRights(ctx context.Context) error {
	_, err := c.Run(ctx, "qmgr", "-c", "unset queue qstream_none comment")
	if exit, ok := errors.AsType[*exitError](err); ok && exit.Status == unknownQueue&0xff {
		return nil
	}
	if ResultOf(err) != NotAllowed {
		return err
	}
	self, err := user.Current()
	if err != nil {
		return fmt.Errorf("this user is %w", ErrNoRights)
	}
	host, _ := os.Hostname() // it is only for the message
	name := self.Username + "@" + host
	list := "operators"
	if os.Geteuid() == 0 {
		list = "managers"
	}
	remedy := CommandLine("qmgr", "-c", "set server "+list+" += "+name)
	return fmt.Errorf("%s is %w; on the server's host, run %s", name, ErrNoRights, remedy)
}
