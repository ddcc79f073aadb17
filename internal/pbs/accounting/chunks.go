package accounting

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

// Chunk is a part of a select, or a vnode's share of a job.
type Chunk struct {
	// Count is the number of such chunks in a select, and otherwise 1.
	Count int
	// Node is the vnode or host. A select has none.
	Node      string
	Resources job.Attrs
}

// ParseSelect reads 2:ncpus=4:nodetype=new+1:host=n1.
func ParseSelect(text string) (chunks []Chunk) {
	for part := range splitOutsideQuotes(text, '+') {
		first, resources := splitChunk(part)
		count, err := strconv.Atoi(first)
		if err != nil {
			count = 1
		}
		chunks = append(chunks, Chunk{Count: count, Resources: resources})
	}
	return chunks
}

// parseVnodes reads exec_vnode or resources_released: (n1:ncpus=4:mem=1gb)+(n2[0]:ncpus=1+n2[1]:ncpus=1).
func parseVnodes(text string) (chunks []Chunk) {
	for part := range splitOutsideQuotes(text, '+') {
		if node, resources := splitChunk(strings.Trim(part, "()")); node != "" {
			chunks = append(chunks, Chunk{Count: 1, Node: node, Resources: resources})
		}
	}
	return chunks
}

// hostSlots is a job's share of one host.
type hostSlots struct {
	Name string
	CPUs int
}

// parseHosts reads exec_host: PBS's n1/0*4+n2/0, and Torque's n1/0+n1/1 and n1/0-3,8.
// Each host is listed once, in the order of its first mention.
func parseHosts(text string) (hosts []hostSlots) {
	index := map[string]int{}
	for part := range strings.SplitSeq(text, "+") {
		name, slots, _ := strings.Cut(part, "/")
		if name == "" {
			continue
		}
		i, seen := index[name]
		if !seen {
			i = len(hosts)
			index[name] = i
			hosts = append(hosts, hostSlots{Name: name})
		}
		hosts[i].CPUs += countSlots(slots)
	}
	return hosts
}

// countSlots reads PBS's 0*4, and Torque's 0-3,8.
func countSlots(slots string) int {
	if _, times, ok := strings.Cut(slots, "*"); ok {
		count, _ := strconv.Atoi(times)  // what is no number is none
		return min(count, math.MaxInt32) // so that a sum cannot wrap round
	}
	return max(ArraySize(slots), 1)
}

// ReleasedAmount is how much of a resource a suspended job has given back, by its resources_released.
func ReleasedAmount(released, resource string) (total float64) {
	for _, vnode := range parseVnodes(released) {
		if amount, _, ok := Quantity(vnode.Resources.Get(resource)); ok {
			total += amount
		}
	}
	return total
}

// splitChunk reads first:name=value:name=value, in which first may be missing.
func splitChunk(text string) (first string, resources job.Attrs) {
	isFirst := true
	for field := range splitOutsideQuotes(text, ':') {
		if name, value, ok := strings.Cut(field, "="); ok {
			resources = append(resources, job.Attr{Key: name, Value: strings.Trim(value, `"'`)})
		} else if isFirst {
			first = field
		}
		isFirst = false
	}
	return first, resources
}

func splitOutsideQuotes(text string, separator byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		var quote byte
		start := 0
		for i := range len(text) {
			switch c := text[i]; {
			case c == quote:
				quote = 0
			case quote != 0:
			case isQuote(c) && i > 0 && text[i-1] == '=':
				quote = c
			case c == separator:
				if !yield(text[start:i]) {
					return
				}
				start = i + 1
			}
		}
		if text != "" {
			yield(text[start:])
		}
	}
}
