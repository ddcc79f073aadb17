package processors

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/nodeclass"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// ended is a run of one hour that began at midnight on 1 September 2026, UTC.
func ended(attributes string) string {
	const head = "09/01/2026 01:00:00;E;1.h;user=ada group=eng queue=workq ctime=1788220000 start=1788220800 "
	return head + attributes + " end=1788224400 Exit_status=0\n"
}

const bookHeader = "instance_type,usd_per_hour,effective_from\n"

func withBook(t *testing.T, rows string) *config.Config {
	cfg := testConfig()
	cfg.Costs.BootTime = 0
	cfg.Prices = config.Path(testenv.Write(t, filepath.Join(t.TempDir(), "prices.csv"), bookHeader+rows))
	return cfg
}

func loadConfig(t *testing.T, yaml string) *config.Config {
	cfg, err := config.Load(testenv.Write(t, filepath.Join(t.TempDir(), "qstream.yaml"), yaml))
	testenv.Must(t, err)
	return cfg
}

func TestTheManualsWorkedExample(t *testing.T) {
	_, example, _ := strings.Cut(testenv.Read(t, testenv.Root("docs", "costs.md")), "## A worked example")
	block := func(kind string) string {
		return regexp.MustCompile("(?s)```" + kind + "\n(.*?)```").FindStringSubmatch(example)[1]
	}
	cfg := loadConfig(t, block("yaml"))
	cfg.Timezone = "UTC"

	const standard, gpu, licences = 8*0.03 + 32*0.002, 4*0.03 + 2*0.90 + 0.25, 3 * 1.50
	const hourly = standard + gpu + licences
	job := jobsOf(t, cfg, block("text"))[0]
	near(t, "with the suspension free", job.Cost, 1.5*hourly)
	near(t, "core-hours", &job.CoreHours, 1.5*12)
	testenv.Equal(t, "classes", job.NodeClasses, []string{"gpu", "standard"})
	cfg.Costs.ChargeSuspended = true
	near(t, "with the suspension charged", jobsOf(t, cfg, block("text"))[0].Cost, 2*hourly)
	testenv.Contains(t, example, fmt.Sprintf("%.3f", 1.5*hourly), fmt.Sprintf("%.3f", 2*hourly))
}

func TestARunHasThePriceInForceAtItsStart(t *testing.T) {
	cfg := withBook(t, "a,1,\na,2,2026-09-01\na,4,2026-09-01T00:30:00Z\n")
	near(t, "cost", jobsOf(t, cfg, ended("Resource_List.instance_types=a Resource_List.nodect=3"))[0].Cost, 2*3)
}

func rates(t *testing.T, list string) []tariff.Rate {
	return loadConfig(t, "nodes: {classes: [{name: new, hosts: n}]}\ncosts: {rates: ["+list+"]}").Costs.Rates
}

func TestALicencesRateMakesHardwareFreeOnlyIfItSaysSo(t *testing.T) {
	cfg := testConfig()
	log := ended("exec_host=n3/0*8 exec_vnode=(n3:ncpus=8) Resource_List.lic=2")
	for hardware, want := range map[string]float64{"": 8 + 2*1.5, ", core_hour: 0": 2 * 1.5} {
		cfg.Costs.Rates = rates(t, "{core_hour: 1}, {queue: workq"+hardware+", resource_hour: {lic: 1.5}}")
		near(t, hardware, jobsOf(t, cfg, log)[0].Cost, want)
	}
}

func TestSiteRates(t *testing.T) {
	cfg := withBook(t, "a,100,\n")
	cfg.Nodes.Classes = []nodeclass.Class{{Name: "new", Hosts: []string{"n[1-2]"}}}
	cfg.Costs.Rates = rates(t, "{core_hour: 1}, {class: new, core_hour: 10}, {queue: other, core_hour: 1000}")
	for attributes, want := range map[string]float64{
		"exec_host=n1/0-3,8+n3/0+n3/1 Resource_List.nodes=2":                      5*10 + 2*1, // Torque
		"exec_host=n2.example.org/0*4 exec_vnode=(n2[0]:ncpus=2+n2[1]:ncpus=2)":   4 * 10,
		"exec_host=n3/0*2 exec_vnode=(n3:ncpus=2) Resource_List.instance_types=a": 2, // not the instance's price
	} {
		near(t, attributes, jobsOf(t, cfg, ended(attributes))[0].Cost, want)
	}
	cfg.Costs.Rates = rates(t, "{core_hour: 3600}")
	near(t, "job 118, which released nodes", byID(jobsOf(t, cfg, lifecycle(t)))["118"].Cost, 10*12+2*13)
}

func TestAnOddRunIsUnpricedAndNeverFree(t *testing.T) {
	cfg := withBook(t, "a,1,\nlate,1,2027-01-01\n")
	const typed = "Resource_List.instance_types=a Resource_List.nodect=1"
	for log, want := range map[string]string{
		ended("Resource_List.nodect=1"):                                   "no instance type",
		ended("Resource_List.instance_types=b Resource_List.nodect=1"):    "b is not in the price book",
		ended("Resource_List.instance_types=late Resource_List.nodect=1"): "before the first price",
		ended(typed + " Resource_List.root_size=big"):                     "root_size=big",
		strings.Replace(ended(typed), "start=1788220800", "start=0", 1):   "no start time",
		strings.Replace(ended(typed), "end=1788224400", "end=5", 1):       "before the start",
	} {
		job := jobsOf(t, cfg, log)[0]
		testenv.Contains(t, job.UnpricedReason, want)
		if job.Cost != nil {
			t.Errorf("%s costs %v", log, *job.Cost)
		}
	}
}

func TestASitesResourceNeverReplacesOurField(t *testing.T) {
	job := jobsOf(t, testConfig(), ended("Resource_List.user=mallory Resource_List.cost=0 Resource_List.Cost=5"))[0]
	fields := map[string]any{"user": "ada", "resource_user": "mallory", "cost": nil, "resource_cost": "0", "Cost": "5"}
	for name, want := range fields {
		testenv.Equal(t, name, job.Fields[name], want)
	}
}

func TestAPrunedJobPaysForTheInstancesThatItKept(t *testing.T) {
	const nodect = " Resource_List.nodect="
	log := strings.ReplaceAll(lifecycle(t), nodect, " Resource_List.instance_type=a"+nodect)
	jobs := byID(jobsOf(t, withBook(t, "a,3600,\n"), log))
	near(t, "job 116, which kept two of three for 12 seconds", jobs["116"].Cost, 2*12)
	near(t, "job 118, which released one of its two", jobs["118"].Cost, 2*25)

	withoutRelease := regexp.MustCompile(`.*;[uc];118\..*\n`).ReplaceAllString(log, "")
	jobs = byID(jobsOf(t, withBook(t, "a,3600,\n"), withoutRelease))
	near(t, "job 118, in a log that lacks the release", jobs["118"].Cost, 2*25)
}
