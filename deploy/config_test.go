package deploy_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/config"
)

// In the sample, prose has a blank after the # and a setting has none, or its indentation.
var commentedSetting = regexp.MustCompile(`(?m)^#(\w|  )(?:#(\w))?`)

func TestSampleLoadsAsShipped(t *testing.T) {
	cfg, err := config.Load("qstream.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if cfg.Priority.Enabled || cfg.Gate.Enabled {
		t.Error("installing the package must not change anything in PBS")
	}
}

func TestSampleNamesEverySettingAndShowsTheTrueDefaults(t *testing.T) {
	sample, err := os.ReadFile("qstream.yaml")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := commentedSetting.ReplaceAllString(string(sample), "$1$2")
	dir := t.TempDir()
	for name, content := range map[string]string{"qstream.yaml": uncommented, "kafka-password": "a", "opensearch-password": "b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(filepath.Join(dir, "qstream.yaml"))
	if err != nil {
		t.Fatal(err)
	}

	named := keysIn(t, uncommented)
	defaults := settings(reflect.ValueOf(*config.Default()), "")
	for path, value := range settings(reflect.ValueOf(*cfg), "") {
		if _, secret := value.Interface().(config.Secret); secret {
			if variable := "QSTREAM_" + strings.ToUpper(strings.ReplaceAll(path, ".", "_")); !strings.Contains(uncommented, variable) {
				t.Errorf("the sample does not name %s", variable)
			}
			continue
		}
		if !named[path] {
			t.Errorf("the sample does not name %s", path)
		}
		want, ok := defaults[path]
		if ok && (!want.IsZero() || want.Kind() == reflect.Bool) && !reflect.DeepEqual(value.Interface(), want.Interface()) {
			t.Errorf("%s is %v in the sample, but its default is %v", path, value, want)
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
		if value.Kind() == reflect.Struct {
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
	if err := yaml.Unmarshal([]byte(document), &root); err != nil {
		t.Fatal(err)
	}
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
