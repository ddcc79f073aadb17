package ledger

import "hash/fnv"

const recentSize = 4096

// Recent remembers at least the last recentSize keys. Repeated ends come close
// together, and remembering every run would make memory grow with history.
type Recent struct{ New, Old map[uint64]bool }

func (r *Recent) add(key string) {
	if r.New == nil || len(r.New) >= recentSize {
		r.New, r.Old = make(map[uint64]bool, len(r.New)), r.New
	}
	r.New[hash(key)] = true
}

func (r *Recent) has(key string) bool {
	sum := hash(key)
	return r.New[sum] || r.Old[sum]
}

func hash(key string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(key))
	return h.Sum64()
}
