package testenv

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const sharedKafka = "127.0.0.1:19092"

// Kafka returns the brokers that "make services" starts.
func Kafka(t testing.TB) []string {
	t.Helper()
	requireListener(t, "Kafka", sharedKafka)
	return []string{sharedKafka}
}

// Prefix returns a new topic prefix. The topics and groups that begin with it are deleted from the
// shared Kafka when the test ends. A test may also use it with no Kafka running.
func Prefix(t testing.TB) string {
	t.Helper()
	prefix := Name(t)
	t.Cleanup(func() {
		if testing.Short() || !listening(sharedKafka) {
			return
		}
		if err := deleteTopicsAndGroups(prefix); err != nil {
			t.Logf("topics or groups of %s are left behind: %v", prefix, err)
		}
	})
	return prefix
}

func deleteTopicsAndGroups(prefix string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(sharedKafka))
	if err != nil {
		return err
	}
	defer admin.Close()
	foreign := func(name string) bool { return !strings.HasPrefix(name, prefix) }

	topics, err := admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	deletedTopics, err := admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), foreign)...)
	if err != nil {
		return err
	}
	groups, err := admin.ListGroups(ctx)
	if err != nil {
		return err
	}
	// A group whose member was killed cannot be deleted yet, but it expires by itself.
	_, err = admin.DeleteGroups(ctx, slices.DeleteFunc(groups.Groups(), foreign)...)
	return errors.Join(deletedTopics.Error(), err)
}

func requireListener(t testing.TB, service, address string) {
	t.Helper()
	SkipIfShort(t, service)
	if !listening(address) {
		absent(t, `no %s on %s; "make services" starts it`, service, address)
	}
}

func listening(address string) bool {
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return false
	}
	conn.Close()
	return true
}
