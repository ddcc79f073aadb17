package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAFileWithNoEndIsRefused(t *testing.T) {
	const endless = "/dev/zero"
	_, ofConfiguration := config.Load(endless)
	_, ofPassword := config.OpenSearch{Username: "u", PasswordFile: endless}.ReadPassword()
	t.Setenv("PBS_CONF_FILE", endless)
	_, ofPBS := config.Load("")
	for _, err := range []error{ofConfiguration, ofPassword, ofPBS} {
		testenv.Contains(t, fmt.Sprint(err), "/dev/zero is larger than the limit of 8 MB")
		testenv.Equal(t, "is wrong configuration", errors.Is(err, config.ErrInvalid), true)
	}
}

// classesSharing gives each of some classes the same hosts, through an alias.
func classesSharing(hosts string, classes int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "nodes:\n  classes:\n    - {name: first, hosts: &hosts %s}\n", hosts)
	for i := range classes - 1 {
		fmt.Fprintf(&text, "    - {name: c%d, hosts: *hosts}\n", i)
	}
	return text.String()
}

func TestManyClassesMayShareALongListOfHosts(t *testing.T) {
	cfg := mustLoad(t, classesSharing("["+strings.Repeat("n0001.example.org, ", 2000)+"]", 20))
	testenv.Equal(t, "hosts of the last class", len(cfg.Nodes.Classes[19].Hosts), 2000)
}

func TestAliasesCannotMakeASmallFileHuge(t *testing.T) {
	const tooLarge = "with its aliases written out, the file is larger than the limit of 8 MB"
	long := strings.Repeat("n", 1000)
	rates := "costs:\n  rates:\n    - &rate {resource_hour: {" + long + ": 1}}\n"
	for _, c := range []struct{ text, want string }{
		{classesSharing("["+strings.Repeat(long+",", 100)+"]", 1000), "line 3: " + tooLarge},
		{classesSharing("[&host "+long+strings.Repeat(", *host", 1000)+"]", 1000), "line 3: " + tooLarge},
		{rates + strings.Repeat("    - *rate\n", 10_000), "line 3: " + tooLarge},
		{"brokers: &itself [*itself]", "expected a single value"},
		{"attributes: &a [x, x]\nbrokers: &b [*a, *a]\nusage: {resources: [*b, *b]}", "expected a single value"},
	} {
		_, err := load(t, c.text)
		testenv.Contains(t, fmt.Sprint(err), c.want)
	}
}

func TestOnlyTheFirstHundredFaultsAreShown(t *testing.T) {
	_, err := load(t, classesSharing("'"+strings.Repeat("n[ ", 50_000)+"'", 1))
	testenv.Equal(t, "faults", strings.Count(fmt.Sprint(err), "is not a host pattern"), 100)
	testenv.Contains(t, fmt.Sprint(err), "there are more faults")
}
