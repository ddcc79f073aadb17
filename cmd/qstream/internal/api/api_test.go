package api

import (
	"cmp"
	"path"
	"slices"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// The acceptance tests hold the answers to the description.
func TestEachRouteTakesTheParametersThatAreDescribed(t *testing.T) {
	var described struct {
		Paths map[string]struct {
			Get struct {
				Parameters []struct {
					Name, In string
					Ref      string `yaml:"$ref"`
				}
			}
		}
	}
	testenv.Must(t, yaml.Unmarshal(description, &described))
	testenv.Equal(t, "paths", len(described.Paths), len(routes))
	for _, r := range routes {
		var names []string
		for _, parameter := range described.Paths[r.path].Get.Parameters {
			if parameter.In != "path" {
				names = append(names, cmp.Or(parameter.Name, path.Base(parameter.Ref)))
			}
		}
		testenv.Equal(t, r.path, slices.Sorted(slices.Values(r.parameters)), slices.Sorted(slices.Values(names)))
	}
}

func TestStepsFollowTheSitesClockAndStopAtThePresent(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Zurich")
	testenv.Must(t, err)
	at := func(day, hour, minute int) time.Time { return time.Date(2026, 10, day, hour, minute, 0, 0, zone) }
	step, bounds := stepsOf(at(24, 0, 0), at(31, 0, 0), at(26, 6, 0))
	testenv.Equal(t, "the step of a week", step, "day")
	testenv.Equal(t, "its days, of which one has 25 hours", bounds,
		[]int64{bounds[0], bounds[0] + 24*3600, bounds[0] + 49*3600, bounds[0] + 55*3600})
	_, bounds = stepsOf(at(1, 0, 30), at(1, 2, 0), at(26, 6, 0))
	testenv.Equal(t, "hours", bounds, []int64{bounds[0], bounds[0] + 1800, bounds[0] + 5400})
}
