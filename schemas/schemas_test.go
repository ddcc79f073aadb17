package schemas_test

import (
	"encoding/json"
	"testing"

	"github.com/qstream-hpc/qstream/internal/job/document"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

type properties struct {
	Properties map[string]struct{ Type string }
}

func TestTheMappingAndTheSchemaHaveEachField(t *testing.T) {
	var mapping struct{ Mappings properties }
	var schema properties
	testenv.Must(t, json.Unmarshal([]byte(testenv.Read(t, "mapping.json")), &mapping))
	testenv.Must(t, json.Unmarshal([]byte(testenv.Read(t, "job.schema.json")), &schema))
	types := map[document.Type]string{
		document.String: "keyword", document.Strings: "keyword", document.Integer: "long", document.Float: "double",
		document.Time: "date", document.Numbers: "object", document.Object: "object",
	}
	for _, field := range document.All {
		testenv.Equal(t, field.Name, mapping.Mappings.Properties[field.Name].Type, types[field.Type])
		if _, ok := schema.Properties[field.Name]; !ok {
			t.Errorf("job.schema.json lacks %s", field.Name)
		}
	}
	testenv.Equal(t, "fields of the mapping", len(mapping.Mappings.Properties), len(document.All))
	testenv.Equal(t, "fields of the schema", len(schema.Properties), len(document.All))
}

func TestAJobIsWrittenWithItsChanges(t *testing.T) {
	var job schemas.Job
	testenv.Must(t, json.Unmarshal([]byte(`{"Cost":"ours","cost":1.5,"start":0,"user":"ada"}`), &job))
	job.User, job.Queue = "", "gpu"
	written, err := json.Marshal(job)
	testenv.Must(t, err)
	testenv.Equal(t, "the document", string(written), `{"Cost":"ours","cost":1.5,"queue":"gpu","start":0,"user":""}`)
}
