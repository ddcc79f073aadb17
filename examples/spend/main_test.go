package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/kafka"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestEachPricedRunPrintsTheSpendOfTheLastHour(t *testing.T) {
	b := kafkatest.Start(t)
	for seq, fields := range []string{
		`"run_id":"a","end":0,"cost":1,"app":"cfd"`,
		`"run_id":"b","end":1800,"cost":2.5,"app":"cfd"`,
		`"run_id":"c","end":2000,"app":"unpriced"`,
		`"run_id":"d","end":3600,"cost":4`,
		`"run_id":"e","end":60,"cost":8,"app":"late"`,
		`"run_id":"f","end":0,"cost":16,"app":"too late"`,
		`"run_id":"b","end":3000,"cost":5,"app":"cfd"`,
	} {
		b.WriteValues(kafka.Jobs, fmt.Sprintf(`{"schema_version":1,"seq":%d,%s}`, seq, fields))
	}
	t.Setenv("QSTREAM_CONFIG", "")
	t.Setenv("QSTREAM_BROKERS", b.Config.Brokers[0])
	t.Setenv("QSTREAM_TOPIC_PREFIX", b.Config.TopicPrefix)
	var out strings.Builder
	testenv.Must(t, printSpend(t.Context(), []string{"-once", "-by", "app"}, &out))
	testenv.Equal(t, "the output", out.String(), `1970-01-01T00:00:00Z  "cfd" $1.00
1970-01-01T00:30:00Z  "cfd" $3.50
1970-01-01T01:00:00Z  "(none)" $4.00  "cfd" $2.50
1970-01-01T01:00:00Z  "(none)" $4.00  "cfd" $2.50  "late" $8.00
1970-01-01T01:00:00Z  "(none)" $4.00  "cfd" $2.50  "late" $8.00
1970-01-01T01:00:00Z  "(none)" $4.00  "cfd" $5.00  "late" $8.00
`)
}
