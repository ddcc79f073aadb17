package tariff

import (
	"cmp"
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Rate prices a site's own hardware and consumables. With no cluster, class or queue it is for everything else.
type Rate struct {
	Cluster      string  `key:"cluster"`
	Class        string  `key:"class"`
	Queue        string  `key:"queue"`
	From         Date    `key:"effective_from"`
	CoreHour     float64 `key:"core_hour"`
	GPUHour      float64 `key:"gpu_hour"`
	MemoryGBHour float64 `key:"memory_gb_hour"`
	NodeHour     float64 `key:"node_hour"`
	// ResourceHour prices any other consumable, such as a licence.
	ResourceHour map[string]float64 `key:"resource_hour"`
	// Given are the keys that the configuration has. They tell a price of 0 from none.
	Given []string
}

// Scope is what a rate is for. Rates of one scope follow each other in time.
type Scope struct{ Cluster, Class, Queue string }

// Scope leaves the date out.
func (r *Rate) Scope() Scope { return Scope{r.Cluster, r.Class, r.Queue} }

// Conditions spell the scope.
func (s Scope) Conditions() Conditions {
	return Conditions{}.with("cluster", s.Cluster).with("class", s.Class).with("queue", s.Queue)
}

func (r *Rate) String() string {
	return "the rate for " + r.Scope().Conditions().String() + since(r.From)
}

func since(date Date) string {
	if date == (Date{}) {
		return ""
	}
	return " from " + date.String()
}

// HardwarePrices are by their keys.
func (r *Rate) HardwarePrices() [4]job.Amount {
	return [...]job.Amount{
		{Name: "core_hour", Value: r.CoreHour},
		{Name: "gpu_hour", Value: r.GPUHour},
		{Name: "memory_gb_hour", Value: r.MemoryGBHour},
		{Name: "node_hour", Value: r.NodeHour},
	}
}

// PricesHardware is false for a rate of consumables alone, since a licence's price must not make the nodes free.
func (r *Rate) PricesHardware() bool {
	for _, price := range r.HardwarePrices() {
		if price.Value > 0 || slices.Contains(r.Given, price.Name) {
			return true
		}
	}
	return false
}

// Fits reports whether the scope has a run's host of some classes. Another may fit better.
func (s Scope) Fits(run *job.Run, classes []string) bool {
	inCluster := s.Cluster == "" || s.Cluster == run.Source.Cluster
	inQueue := s.Queue == "" || s.Queue == run.Queue
	inClass := s.Class == "" || slices.Contains(classes, s.Class)
	return inCluster && inQueue && inClass
}

func (r *Rate) covers(run *job.Run, classes []string) bool {
	return r.Scope().Fits(run, classes) && r.From.HoldsFor(run)
}

// specificity ranks a class above a queue, and both together above either. A cluster only breaks a tie:
// were its catch-all to beat the rate for a class of GPU nodes, their GPUs would be free.
func (s Scope) specificity() (rank int) {
	if s.Class != "" {
		rank += 4
	}
	if s.Queue != "" {
		rank += 2
	}
	if s.Cluster != "" {
		rank++
	}
	return rank
}

// byPrecedence puts the most specific rates first, equals in the order of the configuration,
// and the newest of a scope before the older. So the first that covers a host is the one that applies.
func byPrecedence(rates []Rate) []Rate {
	place := map[Scope]int{}
	for i := range slices.Backward(rates) {
		place[rates[i].Scope()] = i
	}
	return slices.SortedStableFunc(slices.Values(rates), func(a, b Rate) int {
		return cmp.Or(
			cmp.Compare(b.Scope().specificity(), a.Scope().specificity()),
			cmp.Compare(place[a.Scope()], place[b.Scope()]),
			b.From.Compare(a.From),
		)
	})
}

// HardwareRate returns the rate for a run's host of some classes, or nil.
func (t *Tariff) HardwareRate(run *job.Run, classes []string) *Rate {
	for i := range t.Rates {
		if rate := &t.Rates[i]; rate.covers(run, classes) && rate.PricesHardware() {
			return rate
		}
	}
	return nil
}

// HidesInstancePrice reports whether a run's instance type has a price, of which the rate for all runs takes the place.
func (t *Tariff) HidesInstancePrice(run *job.Run) bool {
	if t.Book == nil || len(t.Rates) == 0 || !t.Book.Has(run.Cloud.InstanceType) {
		return false
	}
	rate := t.HardwareRate(run, t.ClassesOf(&run.Phases[0].Hosts[0]))
	return rate != nil && rate.Scope() == Scope{}
}

// ResourceRate returns the rate that prices a consumable there, or nil.
func (t *Tariff) ResourceRate(resource string, run *job.Run, classes []string) *Rate {
	for i := range t.Rates {
		rate := &t.Rates[i]
		if _, names := rate.ResourceHour[resource]; names && rate.covers(run, classes) {
			return rate
		}
	}
	return nil
}

// ClassesOf gives a host its own classes, and those of the run's vnodes on it.
func (t *Tariff) ClassesOf(host *job.Host) []string {
	classes := t.Classes.Of(host.Name)
	for _, vnode := range host.Vnodes {
		classes = append(classes, t.Classes.Of(vnode)...)
	}
	return classes
}
