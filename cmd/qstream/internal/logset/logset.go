// Package logset sorts the paths on a command line into clusters.
package logset

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// sampleLines outvote the few jobs that were moved here from another server, and have its name.
const sampleLines = 100

// Set is the logs of one cluster.
type Set struct {
	Cluster string
	Paths   []string
	// IsGuessed says that the cluster is called after the server in its job ids.
	IsGuessed bool
}

// Options say what a path without a name belongs to.
type Options struct {
	// Cluster is the configured one, and Logs its folder.
	Cluster, Logs string
	// IsChosen says that the command line has named Cluster, so nothing is guessed.
	IsChosen bool
}

// Sort takes arguments of the form PATH or CLUSTER=PATH.
//
// Paths without a name are of one cluster, as are a folder and its archive, even if the server has been renamed
// since. But two servers that both have a log of some day are two clusters, whose rates and job ids must not mix.
func Sort(ctx context.Context, arguments []string, options Options) (sets []Set) {
	var unnamed []string
	for _, argument := range arguments {
		cluster, path, isNamed := strings.Cut(argument, "=")
		_, err := os.Lstat(argument)
		if isNamed && err != nil && job.NamePattern.MatchString(cluster) {
			sets = add(sets, Set{Cluster: cluster}, path)
		} else {
			unnamed = append(unnamed, argument)
		}
	}
	var servers map[string]string
	if !options.IsChosen && len(unnamed) > 1 && shareADay(ctx, unnamed) {
		servers = serversOf(ctx, unnamed)
	}
	for _, path := range unnamed {
		set := Set{Cluster: servers[path], IsGuessed: true}
		if set.Cluster == "" || set.Cluster == servers[options.Logs] {
			set = Set{Cluster: options.Cluster}
		}
		sets = add(sets, set, path)
	}
	return sets
}

func add(sets []Set, set Set, path string) []Set {
	i := slices.IndexFunc(sets, func(other Set) bool { return other.Cluster == set.Cluster })
	if i < 0 {
		i = len(sets)
		sets = append(sets, set)
	}
	sets[i].Paths = append(sets[i].Paths, path)
	return sets
}

// gather returns nil for a stream, which can be read only once, and for what the real reading will complain of.
func gather(ctx context.Context, paths ...string) *logfile.Logs {
	if slices.ContainsFunc(paths, logfile.IsStream) {
		return nil
	}
	logs, err := logfile.Gather(ctx, slog.New(slog.DiscardHandler), paths, nil)
	if err != nil {
		return nil
	}
	return logs
}

func shareADay(ctx context.Context, paths []string) bool {
	logs := gather(ctx, paths...)
	if logs == nil {
		return false
	}
	defer logs.Close()
	sameDay := func(a, b job.FileID) bool { return logfile.Day(string(a)) == logfile.Day(string(b)) }
	return len(slices.CompactFunc(slices.Clone(logs.IDs), sameDay)) < len(logs.IDs)
}

// serversOf returns each path's server, or nil if there is only one.
func serversOf(ctx context.Context, paths []string) map[string]string {
	servers := map[string]string{}
	distinct := map[string]bool{}
	for _, path := range paths {
		if server := serverOf(ctx, path); server != "" {
			servers[path] = server
			distinct[server] = true
		}
	}
	if len(distinct) < 2 {
		return nil
	}
	return servers
}

// serverOf is the commonest host name in the first job ids of a path's newest log, or "".
func serverOf(ctx context.Context, path string) string {
	logs := gather(ctx, path)
	if logs == nil {
		return ""
	}
	defer logs.Close()
	if len(logs.IDs) == 0 {
		return ""
	}
	votes := map[string]int{}
	lines := 0
	_ = logs.Read(ctx, logs.IDs[len(logs.IDs)-1], func(line *wire.Line) error { // what could be read will do
		host, _, _ := strings.Cut(accounting.ServerOf(string(line.Text)), ".")
		if job.NamePattern.MatchString(host) {
			votes[host]++
		}
		lines++
		if lines == sampleLines {
			return errors.New("enough")
		}
		return nil
	})
	hosts := slices.SortedFunc(maps.Keys(votes), func(a, b string) int {
		return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b))
	})
	return cmp.Or(hosts...)
}
