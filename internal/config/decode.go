package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const nullTag = "!!null"

// decoder fills settings from YAML. The library's own decoding would read 010
// as eight and an empty rate as zero, and would spell values differently from
// flags and variables.
type decoder struct{ dir string }

func (d decoder) decode(into reflect.Value, node *yaml.Node, path string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	kind := into.Kind()
	switch {
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		return d.decodeMapping(into, node, path)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := d.decode(into.Index(i), item, path); err != nil {
				return err
			}
		}
		return nil
	}
	if err := d.decodeScalar(into, node, path); err != nil {
		return fmt.Errorf("line %d: %s: %w", node.Line, strings.TrimPrefix(path, "."), err)
	}
	return nil
}

func (d decoder) decodeScalar(into reflect.Value, node *yaml.Node, path string) error {
	kind := into.Kind()
	switch {
	case node.Kind != yaml.ScalarNode && kind == reflect.Slice:
		return errors.New("expected a list, with - before each item")
	case node.Kind != yaml.ScalarNode && (kind == reflect.Struct || kind == reflect.Map):
		return errors.New("expected keys with values, not a list")
	case node.Kind != yaml.ScalarNode:
		return errors.New("expected a single value")
	case node.Tag == nullTag && (kind == reflect.Struct || kind == reflect.Slice || kind == reflect.Map):
		return nil
	case node.Tag == nullTag:
		return errors.New("has no value; give one, or remove the key")
	case path == "":
		return errors.New(`expected lines of "key: value"`)
	case into.Type() == reflect.TypeFor[Secret]():
		return fmt.Errorf("a password does not belong in this file; use password_file or QSTREAM%s", strings.ToUpper(strings.ReplaceAll(path, ".", "_")))
	case into.Type() == reflect.TypeFor[Path]() && node.Value != "" && !filepath.IsAbs(node.Value):
		return setText(into, filepath.Join(d.dir, node.Value))
	}
	return setText(into, node.Value)
}

func (d decoder) decodeMapping(into reflect.Value, node *yaml.Node, path string) error {
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	}
	seen := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, line := node.Content[i].Value, node.Content[i].Line
		name := strings.TrimPrefix(path+"."+key, ".")
		if first, twice := seen[key]; twice {
			return fmt.Errorf("line %d: %s is already set on line %d; keep one", line, name, first)
		}
		seen[key] = line

		var field reflect.Value
		if into.Kind() == reflect.Map {
			field = reflect.New(into.Type().Elem()).Elem()
		} else if known, ok := fieldByKey(into, key); ok {
			field = known
		} else if strings.Trim(key, "0123456789") == "" {
			return fmt.Errorf("line %d: unknown key %q; if a number has a decimal comma, write it with a point", line, name)
		} else {
			return fmt.Errorf("line %d: unknown key %q; the keys here are %s", line, name, strings.Join(keysOf(into), ", "))
		}
		if err := d.decode(field, node.Content[i+1], path+"."+key); err != nil {
			return err
		}
		if into.Kind() == reflect.Map {
			into.SetMapIndex(reflect.ValueOf(key), field)
		} else if rate, ok := into.Addr().Interface().(*tariff.Rate); ok && field.Kind() == reflect.Float64 {
			rate.NamesHardware = true
		}
	}
	return nil
}

// listItem matches up to a comma or blank, but keeps a host range such as n[1-3,7] whole.
var listItem = regexp.MustCompile(`(?:\[[^\]]*\]|[^,\s])+`)

// setText gives a setting the value that text spells, wherever the text came from.
func setText(into reflect.Value, text string) error {
	if _, secret := into.Interface().(Secret); !secret {
		text = strings.TrimSpace(text)
	}
	switch setting := into.Addr().Interface().(type) {
	case *time.Duration:
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return fmt.Errorf("%q is not a length of time; write it as 90s, 5m or 1h", text)
		}
		*setting = duration
	case *int:
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return fmt.Errorf("%q is not a whole number of zero or more", text)
		}
		*setting = n
	case *float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("%q is not a number of zero or more; write it as 0.05, with a point and no currency sign", text)
		}
		*setting = n
	case *bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			*setting = true
		case "false", "no", "off", "0":
			*setting = false
		default:
			return fmt.Errorf("%q is neither true nor false", text)
		}
	case *[]string:
		*setting = listItem.FindAllString(text, -1)
	case *string, *Path, *Secret:
		into.SetString(text)
	case *OpenSearch, *Snapshots, *policy.Priority, *Gate, *TLS:
		return setText(into.Field(0), text)
	default:
		return errors.New("expected a section of the configuration file, not a single value")
	}
	return nil
}

func keysOf(section reflect.Value) (keys []string) {
	for field := range section.Type().Fields() {
		if key := field.Tag.Get("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func fieldByKey(section reflect.Value, key string) (reflect.Value, bool) {
	for field, value := range section.Fields() {
		if key != "" && field.Tag.Get("key") == key {
			return value, true
		}
	}
	return reflect.Value{}, false
}
