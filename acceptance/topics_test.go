package acceptance_test

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/qstream-hpc/qstream/consumer"
	"github.com/qstream-hpc/qstream/internal/testenv"
	"github.com/qstream-hpc/qstream/schemas"
)

func TestOtherProgramsReadTheTopics(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().set("prices", testenv.Testdata("edh", "prices.csv"))
	log := lifecycle(t) + "not a record\n"
	s.writeLog("20261225", log)
	s.run("run", "--once")
	kcat := func(t *testing.T, topic string) string {
		cmd := s.command(testenv.Tool(t, "kcat"), "-C", "-e", "-q", "-b", s.get("brokers"), "-t", s.topic(topic))
		return s.launch(cmd).expect(0)
	}
	t.Run("the raw topic is the log", func(t *testing.T) { testenv.Equal(t, "equal", kcat(t, "raw") == log, true) })

	messageOfTopic := map[string]string{"events": "event", "jobs": "job", "usage": "usage", "rejects": "reject"}
	for topic, message := range messageOfTopic {
		t.Run(topic, func(t *testing.T) {
			schema, err := jsonschema.NewCompiler().Compile(testenv.Root("schemas", message+".schema.json"))
			testenv.Must(t, err)
			watched := s.run("watch", topic, "--once")
			if watched == "" || watched != kcat(t, topic) {
				t.Errorf("kafka-go and kcat differ, or read nothing")
			}
			for line := range strings.Lines(watched) {
				value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
				testenv.Must(t, err)
				testenv.Must(t, schema.Validate(value))
			}
		})
	}

	t.Run("the manual's kcat line", func(t *testing.T) {
		line := regexp.MustCompile(`(?m)^kcat .*$`).FindString(testenv.Read(t, testenv.Root("docs", "topics.md")))
		line = strings.NewReplacer("kafka1:9092", s.get("brokers"), "qstream.jobs", s.topic("jobs")).Replace(line)
		testenv.Tool(t, "kcat")
		testenv.Tool(t, "jq")
		out := s.launch(s.command("sh", "-c", line)).expect(0)
		testenv.Equal(t, "lines", strings.Count(out, "\n"), 105)
		testenv.Contains(t, out, "1\talice\t0.007")
	})

	t.Run("a group resumes after what it has handled", func(t *testing.T) {
		cfg := consumer.Config{
			Brokers:     []string{s.get("brokers")},
			TopicPrefix: s.get("topic_prefix"),
			Group:       s.topic("billing"),
			Once:        true,
			User:        "bob",
		}
		enough := errors.New("enough")
		runs := map[string]int{}
		for _, limit := range []int{5, 1000} {
			err := consumer.Jobs(t.Context(), cfg, func(job schemas.Job) error {
				if len(runs) == limit {
					return enough
				}
				runs[job.User+job.RunID]++
				return nil
			})
			testenv.Equal(t, "stopped by the handler", errors.Is(err, enough), limit == 5)
		}
		testenv.Equal(t, "bob's runs", len(runs), strings.Count(s.run("convert", "--to", "jobs"), `"user":"bob"`))
		if counts := fmt.Sprint(runs); strings.Contains(counts, ":2") || strings.Contains(counts, "alice") {
			t.Error(counts)
		}
	})
}

func TestTheSlidingWindowExample(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().set("costs_boot_time", "0s")
	s.set("prices", s.file("prices.csv", "instance_type,usd_per_hour\na,2\n"))
	run := func(id, hour int, application string) string {
		const format = "12/25/2026 10:00:00;E;%d.h;user=ada start=%d Resource_List.edh_application=%s " +
			"Resource_List.instance_types=a Resource_List.nodect=%[1]d end=%[4]d\n"
		return fmt.Sprintf(format, id, 3600*hour, application, 3600*(hour+1))
	}
	s.writeLog("20261225", run(1, 1, "lsdyna")+run(2, 2, "fluent")+run(4, 3, "fluent"))
	s.run("run", "--once")
	program := filepath.Join(s.dir, "spend")
	build := exec.Command("go", "build", "-o", program, testenv.Root("examples", "spend"))
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, bytes.TrimSpace(out))
	}
	printed := s.launch(s.command(program, "-window", "2h", "-once")).expect(0)
	testenv.Equal(t, "output", printed, `1970-01-01T02:00:00Z  "lsdyna" $2.00
1970-01-01T03:00:00Z  "fluent" $4.00  "lsdyna" $2.00
1970-01-01T04:00:00Z  "fluent" $12.00
`)
}

func TestReadersOfHistoryCreateNoTopics(t *testing.T) {
	t.Parallel()
	s := newSite(t).onServices()
	for _, command := range []string{"report --by user", "replay --dry-run", "replay"} {
		testenv.Contains(t, s.fail(1, strings.Fields(command)...), s.topic("raw")+" does not exist", "--topic-prefix")
	}
}

func TestTopicsThatAnOperatorMade(t *testing.T) {
	t.Parallel()
	s := newSite(t).onKafka().set("kafka_partitions", "")
	admin := kadm.NewClient(s.kafka())
	keepOneDay := map[string]*string{"retention.ms": new("86400000")}
	_, err := admin.CreateTopic(t.Context(), 2, 1, keepOneDay, s.topic("raw"))
	testenv.Must(t, err)
	p := s.start("topology")
	table := regexp.MustCompile(` +`).ReplaceAllString(p.expect(0), " ")
	testenv.Contains(t, table, ".usage 2 1 latest of each key", ".jobs 2 1 30 days")
	testenv.Contains(t, p.stderr.String(), "delete history that replay needs", "--add-config retention.ms=-1")
	testenv.Contains(t, s.with("kafka_partitions", "3").fail(2, "topology"), "cut each cluster off from its history")

	var all []string
	for line := range strings.Lines(table) {
		all = append(all, strings.Fields(line)[0])
	}
	_, err = admin.CreatePartitions(t.Context(), 1, all[1:]...)
	testenv.Must(t, err)
	testenv.Contains(t, s.fail(2, "process"), "partitions", "cut each cluster off from its history")
}
