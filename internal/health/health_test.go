package health_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestEachStageKeepsItsLatestReport(t *testing.T) {
	var registry health.Registry
	testenv.Equal(t, "reports at first", len(registry.All()), 0)

	down := errors.New("down")
	var stages sync.WaitGroup
	stages.Go(func() { registry.Set("produce", down) })
	stages.Go(func() { registry.Set("process", down) })
	stages.Wait()
	before := registry.All()
	registry.Set("produce", nil)

	testenv.Equal(t, "now", registry.All(), map[string]error{"produce": nil, "process": down})
	testenv.Equal(t, "an earlier answer", before, map[string]error{"produce": down, "process": down})
}
