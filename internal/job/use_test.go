package job_test

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// gpuRun holds 4 CPUs, 2 GPUs and 1,000 bytes for three hours, and is suspended for the second.
func gpuRun(resources ...job.Resource) *job.Run {
	run := &job.Run{Start: 3600, End: 4 * 3600, Suspensions: []job.Span{{From: 2 * 3600, To: 3 * 3600}}}
	held := job.Allocation{CPUs: 4, Shared: job.Amounts{{Name: "ngpus", Value: 2}, {Name: "mem", Value: 1000}}}
	run.Phases = []job.Phase{{Span: run.Span(), Allocation: held}}
	run.Resources = resources
	return run
}

func TestHoursAreCountedWithinASpan(t *testing.T) {
	testenv.Equal(t, "all GPU-hours", gpuRun().GPUHours(job.Always), 4)
	testenv.Equal(t, "core-hours of a part", gpuRun().CoreHours(job.Span{From: 5400, To: 9000}), 2)
	testenv.Equal(t, "core-hours after it", gpuRun().CoreHours(job.Span{From: 1e6, To: 2e6}), 0)
}

func TestEfficienciesAreOfWhatWasHeld(t *testing.T) {
	run := gpuRun(
		job.Resource{Name: "cput", Used: job.Value{Kind: job.Seconds, Amount: 6 * 3600}},
		job.Resource{Name: "mem", Used: job.Value{Kind: job.Bytes, Amount: 250}},
	)
	cpu, _ := run.CPUEfficiency()
	memory, _ := run.MemoryEfficiency()
	testenv.Equal(t, "CPU and memory", []float64{cpu, memory}, []float64{0.75, 0.25})

	_, hasCPU := gpuRun().CPUEfficiency()
	_, hasMemory := gpuRun().MemoryEfficiency()
	testenv.Equal(t, "either, where the log does not tell", hasCPU || hasMemory, false)
}
