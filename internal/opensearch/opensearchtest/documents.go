package opensearchtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// fieldLimit is that of schemas/mapping.json.
const fieldLimit = 2500

type document struct {
	ID     string          `json:"_id"`
	Source json.RawMessage `json:"_source"`
	// Version is 0 in an action that gives no external one.
	Version int `json:"version"`
	seqNo   int
	fields  object
}

func (x *index) refresh() { x.searchable = maps.Clone(x.stored) }

func (x *index) isBlocked() bool { return x.settings["index.blocks.write"] == true }

// put knows one rule of the mapping: a cost is a number.
func (x *index) put(id string, version int, source []byte, mustBeNew bool) reply {
	var fields object
	err := json.Unmarshal(source, &fields)
	_, costIsText := fields["cost"].(string)
	earlier, exists := x.stored[id]
	switch {
	case x.isBlocked():
		return failure(http.StatusForbidden, "cluster_block_exception", "index write (api)")
	case err != nil || costIsText:
		return failure(http.StatusBadRequest, "mapper_parsing_exception", "failed to parse")
	case exists && mustBeNew:
		return failure(http.StatusConflict, "version_conflict_engine_exception", "document already exists")
	case version != 0 && version <= earlier.Version:
		return failure(http.StatusConflict, "version_conflict_engine_exception", "current version is higher or equal")
	}
	if x.dynamic {
		mapped := maps.Clone(x.fields)
		for name := range fields {
			mapped[name] = true
		}
		if len(mapped) > fieldLimit {
			return failure(http.StatusBadRequest, "illegal_argument_exception", "Limit of total fields exceeded")
		}
		x.fields = mapped
	}
	version = cmp.Or(version, earlier.Version+1)
	x.stored[id] = document{ID: id, Source: source, Version: version, seqNo: x.writes, fields: fields}
	x.writes++
	return reply{http.StatusCreated, object{"status": http.StatusCreated}}
}

func (x *index) remove(id string) reply {
	status := http.StatusNotFound
	if _, exists := x.stored[id]; exists {
		status = http.StatusOK
	}
	delete(x.stored, id)
	return reply{status, object{"status": status}}
}

func (x *index) getDocument(id string) reply {
	stored, found := x.stored[id]
	if !found {
		return reply{http.StatusNotFound, object{"found": false}}
	}
	return success(object{"found": true, "_seq_no": stored.seqNo, "_primary_term": 1, "_source": stored.Source})
}

// forWriting creates the index if there is none.
func (s *standIn) forWriting(name string) *index {
	if len(s.match(name)) == 0 {
		s.create(request{target: name})
	}
	return s.match(name)[0]
}

func (s *standIn) putDocument(r request) reply {
	x := s.forWriting(r.target)
	stored, exists := x.stored[r.argument]
	if want := r.query.Get("if_seq_no"); want != "" && (!exists || want != strconv.Itoa(stored.seqNo)) {
		return failure(http.StatusConflict, "version_conflict_engine_exception", "required seqNo "+want)
	}
	if r.query.Has("refresh") {
		defer x.refresh()
	}
	return x.put(r.argument, 0, r.body, r.query.Get("op_type") == "create")
}

func (s *standIn) bulk(r request) reply {
	isAlias := s.indices[r.target] == nil && len(s.match(r.target)) > 0
	var items []object
	for lines := json.NewDecoder(bytes.NewReader(r.body)); lines.More(); {
		var action map[string]document
		err := lines.Decode(&action)
		var source json.RawMessage
		if _, isDeletion := action["delete"]; err == nil && !isDeletion {
			err = lines.Decode(&source)
		}
		if err != nil {
			return failure(http.StatusBadRequest, "illegal_argument_exception", "Malformed action/metadata line")
		}
		for verb, on := range action {
			result := noSuchIndex(r.target)
			switch {
			case !isAlias && r.query.Get("require_alias") == "true":
			case verb == "delete":
				result = s.forWriting(r.target).remove(on.ID)
			default:
				result = s.forWriting(r.target).put(on.ID, on.Version, source, verb == "create")
			}
			items = append(items, object{verb: result.body})
		}
	}
	if isAlias && r.query.Has("refresh") {
		s.forWriting(r.target).refresh()
	}
	return success(object{"items": items})
}

// scroll is what a search has still to return.
type scroll struct {
	id          string
	rest        []document
	size, total int
}

func (c *scroll) next() object {
	page := c.rest[:min(c.size, len(c.rest))]
	c.rest = c.rest[len(page):]
	return object{"_scroll_id": c.id, "hits": object{"total": object{"value": c.total}, "hits": page}}
}

// search answers a count, a page and the aggregations of Spend at once. Its queries: a term in any case, and ids.
func (s *standIn) search(indices []*index, r request) reply {
	var search struct {
		Size  int
		Query struct {
			Term map[string]struct{ Value string }
			IDs  *struct{ Values []string }
		}
	}
	r.decode(&search)
	var hits []document
	for _, x := range indices {
		hits = slices.AppendSeq(hits, maps.Values(x.searchable))
	}
	for field, term := range search.Query.Term {
		hits = slices.DeleteFunc(hits, func(hit document) bool {
			text, _ := hit.fields[strings.TrimSuffix(field, ".keyword")].(string)
			return !strings.EqualFold(text, term.Value)
		})
	}
	if ids := search.Query.IDs; ids != nil {
		hits = slices.DeleteFunc(hits, func(hit document) bool { return !slices.Contains(ids.Values, hit.ID) })
	}
	c := &scroll{id: strconv.Itoa(len(s.scrolls)), rest: hits, size: search.Size, total: len(hits)}
	s.scrolls = append(s.scrolls, c)
	answer := c.next()
	answer["count"] = len(hits)
	answer["aggregations"] = spend(hits)
	return success(answer)
}

func spend(hits []document) object {
	var usd float64
	var unpriced int
	for _, hit := range hits {
		cost, priced := hit.fields["cost"].(float64)
		usd += cost
		if !priced {
			unpriced++
		}
	}
	inUSD := object{"key": "USD", "cost": object{"value": usd}}
	return object{"currencies": object{"buckets": []object{inUSD}}, "unpriced": object{"doc_count": unpriced}}
}

func (s *standIn) continueScroll(r request) reply {
	var ask struct {
		ID int `json:"scroll_id,string"`
	}
	r.decode(&ask)
	return success(s.scrolls[ask.ID].next())
}
