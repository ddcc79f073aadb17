package schemas_test

import (
	"encoding/json"
	"testing"

	"github.com/qstream-hpc/qstream/internal/jobfields"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

type properties struct {
	Properties map[string]struct{ Type string }
}

func TestTheMappingAndTheSchemaHaveEachField(t *testing.T) {
	var mapping struct{ Mappings properties }
	var schema properties
	testenv.Must(t, json.Unmarshal([]byte(testenv.Read(t, "mapping.json")), &mapping))
	testenv.Must(t, json.Unmarshal([]byte(testenv.Read(t, "job.schema.json")), &schema))
	types := map[jobfields.Type]string{
		jobfields.String: "keyword", jobfields.Strings: "keyword", jobfields.Integer: "long", jobfields.Float: "double",
		jobfields.Time: "date", jobfields.Numbers: "object", jobfields.Object: "object",
	}
	for _, field := range jobfields.All {
		testenv.Equal(t, field.Name, mapping.Mappings.Properties[field.Name].Type, types[field.Type])
		if _, ok := schema.Properties[field.Name]; !ok {
			t.Errorf("job.schema.json lacks %s", field.Name)
		}
	}
	testenv.Equal(t, "fields", []int{len(mapping.Mappings.Properties), len(schema.Properties)}, []int{len(jobfields.All), len(jobfields.All)})
}
