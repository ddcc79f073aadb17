package deploy_test

import (
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// In the sample, prose has a blank after the # and a setting has none, or its indentation.
var commentedSetting = regexp.MustCompile(`(?m)^#(\w|  )(?:#(\w))?`)

func TestSampleLoadsAsShipped(t *testing.T) {
	cfg, err := config.Load("qstream.yaml")
	testenv.Must(t, err)
	if cfg.Priority.Enabled || cfg.Gate.Enabled {
		t.Error("installing the package must not change anything in PBS")
	}
}

// loadUncommented returns the sample with all its settings turned on, as text and as loaded.
func loadUncommented(t *testing.T) (string, *config.Config) {
	t.Helper()
	text := commentedSetting.ReplaceAllString(testenv.Read(t, "qstream.yaml"), "$1$2")
	cfg, err := config.Load(testenv.Write(t, filepath.Join(t.TempDir(), "qstream.yaml"), text))
	testenv.Must(t, err)
	return text, cfg
}

func TestSampleNamesEverySetting(t *testing.T) {
	text, cfg := loadUncommented(t)
	named := keysIn(t, text)
	for path, value := range settings(reflect.ValueOf(*cfg), "") {
		if _, secret := value.Interface().(config.Secret); secret {
			// The file cannot hold a password, so it names the variable.
			testenv.Contains(t, text, "QSTREAM_"+strings.ToUpper(strings.ReplaceAll(path, ".", "_")))
		} else if path == "costs.usd_rates" {
			testenv.Contains(t, text, "usd_rates:") // they cannot be on beside the default currency
		} else if !named[path] {
			t.Errorf("the sample does not name %s", path)
		}
	}
}

func TestSampleShowsTheTrueDefaults(t *testing.T) {
	_, cfg := loadUncommented(t)
	shown := settings(reflect.ValueOf(*cfg), "")
	for path, want := range settings(reflect.ValueOf(*config.Default()), "") {
		// Where there is no default, the sample gives an example.
		if !want.IsZero() || want.Kind() == reflect.Bool {
			testenv.Equal(t, path+" in the sample", shown[path].Interface(), want.Interface())
		}
	}
}

// settings flattens a section by key path. A list of sections stands for its first item.
func settings(section reflect.Value, prefix string) map[string]reflect.Value {
	flat := map[string]reflect.Value{}
	for field, value := range section.Fields() {
		key := field.Tag.Get("key")
		if key == "" {
			continue
		}
		if value.Kind() == reflect.Slice && value.Len() > 0 && value.Index(0).Kind() == reflect.Struct {
			value = value.Index(0)
		}
		if _, isDate := value.Interface().(tariff.Date); value.Kind() == reflect.Struct && !isDate {
			maps.Copy(flat, settings(value, prefix+key+"."))
		} else {
			flat[prefix+key] = value
		}
	}
	return flat
}

func keysIn(t *testing.T, document string) map[string]bool {
	t.Helper()
	var root any
	testenv.Must(t, yaml.Unmarshal([]byte(document), &root))
	paths := map[string]bool{}
	var walk func(node any, prefix string)
	walk = func(node any, prefix string) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				paths[prefix+key] = true
				walk(child, prefix+key+".")
			}
		case []any:
			for _, item := range node {
				walk(item, prefix)
			}
		}
	}
	walk(root, "")
	return paths
}
