package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qstream-hpc/qstream/internal/lib/boundedfile"
	"github.com/qstream-hpc/qstream/internal/policy"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const nullTag = "!!null"

// maxFileBytes has room for a list of some hundred thousand hosts. It holds with the aliases written out, too.
const maxFileBytes = 8 * boundedfile.MB

func readFile(root reflect.Value, file string) error {
	data, err := boundedfile.Read(file, maxFileBytes)
	if err != nil {
		return err
	}
	documents := yaml.NewDecoder(bytes.NewReader(data))
	var document yaml.Node
	err = documents.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return explainSyntax(err, data)
	}
	if err := refuseSecondDocument(documents, data); err != nil {
		return err
	}
	d := &decoder{dir: filepath.Dir(file)}
	return d.decode(root, document.Content[0], "")
}

// explainSyntax adds the likely cause. Text pasted from a web page has blanks that look right, and are not YAML's.
func explainSyntax(err error, data []byte) error {
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		line := bytes.Count(before, []byte("\n")) + 1
		return fmt.Errorf("%w (line %d has a no-break space; type an ordinary one in its place)", err, line)
	}
	return fmt.Errorf("%w (indent with spaces, and put quotes round a value that holds * [ ] : or #)", err)
}

// refuseSecondDocument keeps the settings below a stray --- from being ignored.
func refuseSecondDocument(documents *yaml.Decoder, data []byte) error {
	var second yaml.Node
	err := documents.Decode(&second)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return explainSyntax(err, data)
	case second.Content[0].Tag != nullTag:
		return fmt.Errorf("line %d: a second YAML document begins; remove the --- before it", second.Line)
	}
	return nil
}

// decoder fills settings from YAML. The library's own decoding would read 010
// as eight and an empty rate as zero, and would spell values differently from
// flags and variables.
type decoder struct {
	// dir is the file's folder, where relative paths begin.
	dir string
	// decodedBytes counts an anchor's text once for each alias of it.
	decodedBytes int
}

func (d *decoder) decode(into reflect.Value, node *yaml.Node, path string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if err := d.count(node); err != nil {
		return err
	}
	switch {
	case node.Kind == yaml.MappingNode && isSection(into):
		return d.decodeSection(into, node, path)
	case node.Kind == yaml.MappingNode && into.Kind() == reflect.Map:
		return d.decodeMap(into, node, path)
	case node.Kind == yaml.SequenceNode && into.Kind() == reflect.Slice:
		return d.decodeList(into, node, path)
	}
	if err := d.decodeScalar(into, node, path); err != nil {
		return fmt.Errorf("line %d: %s: %w", node.Line, path, err)
	}
	return nil
}

func isSection(setting reflect.Value) bool {
	return setting.Kind() == reflect.Struct && setting.Type() != reflect.TypeFor[tariff.Date]()
}

func isPath(setting reflect.Value) bool {
	return setting.Type() == reflect.TypeFor[Path]() || setting.Type() == reflect.TypeFor[policy.SheetPath]()
}

// count refuses a small file that aliases make huge, such as a long list of hosts in each of thousands of classes.
func (d *decoder) count(node *yaml.Node) error {
	d.decodedBytes += len(node.Value) + len(",")
	if d.decodedBytes > maxFileBytes {
		return fmt.Errorf("line %d: with its aliases written out, the file is larger than the limit of %d MB; "+
			"repeat less, and give hosts as ranges such as n[001-500]", node.Line, maxFileBytes/boundedfile.MB)
	}
	return nil
}

func (d *decoder) decodeSection(section reflect.Value, node *yaml.Node, path string) error {
	return eachEntry(node, path, func(key, value *yaml.Node) error {
		settingPath := childPath(path, key.Value)
		setting, known := settingByKey(section, key.Value)
		// Only here can a 0 be told from what is not given.
		switch rule := section.Addr().Interface().(type) {
		case *tariff.Rate:
			rule.Given = append(rule.Given, key.Value)
		case *tariff.Factor:
			rule.HasFactor = rule.HasFactor || key.Value == "factor"
			if !known && formulaName.pattern.MatchString(key.Value) {
				return d.decodeLabel(rule, key.Value, value, settingPath)
			}
		}
		if !known {
			return fmt.Errorf("line %d: unknown key %q; %s", key.Line, settingPath, keyAdvice(section, key.Value))
		}
		return d.decode(setting, value, settingPath)
	})
}

// decodeLabel takes a factor's other key for the name of a label, which may be declared further down.
func (d *decoder) decodeLabel(factor *tariff.Factor, name string, node *yaml.Node, path string) error {
	var value string
	if err := d.decode(reflect.ValueOf(&value).Elem(), node, path); err != nil {
		return err
	}
	if factor.Labels == nil {
		factor.Labels = map[string]string{}
	}
	factor.Labels[name] = value
	return nil
}

func keyAdvice(section reflect.Value, unknownKey string) string {
	// YAML reads {core_hour: 0,03} as a price of 0 and a key 03.
	if strings.Trim(unknownKey, "0123456789") == "" {
		return "if a number has a decimal comma, write it with a point"
	}
	var keys []string
	for key := range settingsOf(section) {
		keys = append(keys, key)
	}
	return "the keys here are " + strings.Join(keys, ", ")
}

func (d *decoder) decodeMap(into reflect.Value, node *yaml.Node, path string) error {
	into.Set(reflect.MakeMap(into.Type()))
	return eachEntry(node, path, func(key, value *yaml.Node) error {
		if err := d.count(key); err != nil {
			return err
		}
		element := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(element, value, childPath(path, key.Value)); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(key.Value), element)
		return nil
	})
}

// eachEntry visits the entries of a mapping in order, and refuses a key that comes twice.
func eachEntry(mapping *yaml.Node, path string, visit func(key, value *yaml.Node) error) error {
	lineOf := map[string]int{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if first, twice := lineOf[key.Value]; twice {
			name := childPath(path, key.Value)
			return fmt.Errorf("line %d: %s is already set on line %d; keep one", key.Line, name, first)
		}
		lineOf[key.Value] = key.Line
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeList(into reflect.Value, node *yaml.Node, path string) error {
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := d.decode(into.Index(i), item, path); err != nil {
			return err
		}
	}
	return nil
}

// decodeScalar also gets each list or mapping that is in the wrong place.
func (d *decoder) decodeScalar(into reflect.Value, node *yaml.Node, path string) error {
	wantsList := into.Kind() == reflect.Slice
	wantsKeys := isSection(into) || into.Kind() == reflect.Map
	switch {
	case node.Kind != yaml.ScalarNode && wantsList:
		return errors.New("expected a list, with - before each item")
	case node.Kind != yaml.ScalarNode && wantsKeys:
		return errors.New("expected keys with values, not a list")
	case node.Kind != yaml.ScalarNode:
		return errors.New("expected a single value")
	case node.Tag == nullTag && (wantsList || wantsKeys):
		return nil // all that was under the key is commented out
	case node.Tag == nullTag:
		return errors.New("has no value; give one, or remove the key")
	case path == "":
		return errors.New(`expected lines of "key: value"`)
	case strings.HasPrefix(path, "costs.factors.") && strings.TrimSpace(node.Value) == "":
		return errors.New("is empty, so the factor would apply to every run; give a value, or remove the key")
	case into.Type() == reflect.TypeFor[Secret]():
		return fmt.Errorf("a password does not belong in this file; use password_file or %s", variableName(path))
	case isPath(into) && node.Value != "" && !filepath.IsAbs(node.Value):
		return setText(into, filepath.Join(d.dir, node.Value))
	}
	return setText(into, node.Value)
}
