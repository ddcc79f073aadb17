package main

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// capacityOf goes by the configuration, and for this host's cluster by the server's nodes where that is silent.
func capacityOf(ctx context.Context, cfg *config.Config, log *slog.Logger) func(cluster, class string) float64 {
	ofServer := sync.OnceValue(func() map[string]int {
		cpus, err := countCPUs(ctx, cfg)
		if err != nil {
			log.Warn("the server's nodes cannot be listed", "error", err)
		}
		return cpus
	})
	return func(cluster, class string) float64 {
		cpus := cfg.Nodes.CPUs(cluster, class)
		if cpus == 0 && cluster == cfg.Cluster {
			cpus = ofServer()[class]
		}
		return float64(cpus)
	}
}

// countCPUs has those of each class, and under "" all. It has none on a host without PBS.
func countCPUs(ctx context.Context, cfg *config.Config) (map[string]int, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	client, err := pbs.New(pbs.OptionsOf(cfg))
	if err != nil {
		return nil, nil
	}
	classes, err := nodeclass.New(cfg.Nodes)
	if err != nil {
		return nil, err
	}
	nodes, err := client.List(ctx, "node")
	cpus := map[string]int{}
	for name, node := range nodes {
		count, _ := strconv.Atoi(node["resources_available.ncpus"]) // a vnode that borrows its CPUs has @ and a name
		for _, class := range append(setup.ClassesOf(classes, name, node), "") {
			cpus[class] += count
		}
	}
	return cpus, err
}
