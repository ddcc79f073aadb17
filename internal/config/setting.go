package config

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// settingsOf yields the key and the value of each field of a section that has a key.
func settingsOf(section reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range section.Fields() {
			key := field.Tag.Get("key")
			if key != "" && !yield(key, value) {
				return
			}
		}
	}
}

func settingByKey(section reflect.Value, wanted string) (reflect.Value, bool) {
	for key, setting := range settingsOf(section) {
		if key == wanted {
			return setting, true
		}
	}
	return reflect.Value{}, false
}

// childPath gives a path such as priority.depth. That of the whole configuration is empty.
func childPath(section, key string) string {
	if section == "" {
		return key
	}
	return section + "." + key
}

// variableName gives QSTREAM_PRIORITY_DEPTH for priority.depth.
func variableName(path string) string {
	return "QSTREAM_" + strings.ToUpper(strings.ReplaceAll(path, ".", "_"))
}

// listItem matches up to a comma or blank, but keeps a host range such as n[1-3,7] whole.
// A range ends at the next [ at the latest, or each unclosed one would be searched to the end of the text.
var listItem = regexp.MustCompile(`(?:\[[^\[\]]*\]|[^,\s])+`)

// setText gives a setting the value that text spells, wherever the text came from.
func setText(into reflect.Value, text string) (err error) {
	if _, secret := into.Interface().(Secret); !secret {
		text = strings.TrimSpace(text)
	}
	switch setting := into.Addr().Interface().(type) {
	case *time.Duration:
		*setting, err = parseDuration(text)
	case *int:
		*setting, err = parseCount(text)
	case *float64:
		*setting, err = parseNumber(text)
	case *bool:
		*setting, err = parseSwitch(text)
	case *tariff.Date:
		*setting, err = tariff.ParseDate(text)
	case *[]string:
		*setting = listItem.FindAllString(text, -1)
	case *string, *Path, *policy.SheetPath, *Secret, *job.Exclusive:
		into.SetString(text)
	case *OpenSearch, *Snapshots, *policy.Priority, *Gate, *TLS, *Budgets:
		err = setText(into.Field(0), text) // "gate: true" is short for gate.enabled
	default:
		err = errors.New("expected a section of the configuration file, not a single value")
	}
	return err
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write it as 90s, 5m or 1h", text)
	}
	return duration, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number of zero or more", text)
	}
	return n, nil
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		const remedy = "write it as 0.05, with a point and no currency sign"
		return 0, fmt.Errorf("%q is not a number of zero or more; %s", text, remedy)
	}
	return n, nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}
