package policy

import (
	"errors"
	"testing"
)

func TestAFormulaMustFallWithTheRung(t *testing.T) {
	for formula, want := range map[string]error{
		"-jobs_running": nil,
		"(queue_priority/1e3) + 2048*(-jobs_running)":   nil,
		"ncpus-50*jobs_running":                         nil,
		"1/(jobs_running + 2)":                          nil,
		"ncpus + 50*jobs_running":                       ErrReversed,
		"ncpus - (-jobs_running)":                       ErrReversed,
		"":                                              ErrIgnored,
		"ncpus - my_jobs_running":                       ErrIgnored,
		"pow(ncpus, 2) - jobs_running":                  ErrUnclear,
		"ncpus**2 - jobs_running":                       ErrUnclear,
		"ncpus//2 - jobs_running":                       ErrUnclear,
		"jobs_running > 5":                              ErrUnclear,
		"-jobs_running if ncpus > 1 else -jobs_running": ErrUnclear,
	} {
		if err := CheckFormula(defaults(), formula); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", formula, err, want)
		}
	}
}

func TestAFormulaMustRiseWithOwnerPriority(t *testing.T) {
	cfg := defaults()
	cfg.HasOwners = true
	for formula, want := range map[string]error{
		"10001*owner_priority - jobs_running": nil,
		"-owner_priority - jobs_running":      ErrReversed,
		"-jobs_running":                       ErrIgnored,
	} {
		if err := CheckFormula(cfg, formula); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", formula, err, want)
		}
	}
}
