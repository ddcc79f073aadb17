package opensearchtest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
)

type object = map[string]any

// standIn answers the few calls that qstream makes. Nothing is searchable until it is refreshed.
type standIn struct {
	mu      sync.Mutex
	indices map[string]*index
	scrolls []*scroll
}

type index struct {
	name               string
	aliases, settings  object
	meta               any
	dynamic            bool
	fields             map[string]bool
	stored, searchable map[string]document
	writes             int
}

type request struct {
	// target is the path's first part, and argument its third.
	target, argument string
	query            url.Values
	body             []byte
}

// decode takes a body that it cannot read for an empty one. The runs on the real OpenSearch would show such a body.
func (r request) decode(into any) { _ = json.Unmarshal(r.body, into) }

type reply struct {
	status int
	body   object
}

func success(body object) reply { return reply{http.StatusOK, body} }

func failure(status int, kind, reason string) reply {
	return reply{status, object{"status": status, "error": object{"type": kind, "reason": reason}}}
}

func noSuchIndex(name string) reply {
	return failure(http.StatusNotFound, "index_not_found_exception", "no such index ["+name+"]")
}

func newStandIn() *standIn { return &standIn{indices: map[string]*index{}} }

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	parts := append(strings.Split(r.URL.Path[1:], "/"), "", "")
	call := request{target: parts[0], argument: parts[2], query: r.URL.Query(), body: body}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.route(r.Method+" "+parts[1], call)
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer.body) // a client that has gone needs none
}

func (s *standIn) route(action string, r request) reply {
	switch action {
	case "PUT ":
		return s.create(r)
	case "POST ":
		return s.updateAliases(r)
	case "POST _bulk":
		return s.bulk(r)
	case "PUT _doc":
		return s.putDocument(r)
	case "POST scroll":
		return s.continueScroll(r)
	case "DELETE scroll":
		return success(object{})
	}
	matched := s.match(r.target)
	if len(matched) == 0 && !strings.Contains(r.target, "*") && !r.query.Has("ignore_unavailable") {
		return noSuchIndex(r.target)
	}
	switch action {
	case "GET _doc":
		return matched[0].getDocument(r.argument)
	case "POST _count", "POST _search":
		return s.search(matched, r)
	case "PUT _clone", "POST _clone":
		return s.clone(matched[0], r.argument)
	case "GET ", "GET _alias", "GET _settings":
		return describe(matched)
	}
	for _, x := range matched {
		switch action {
		case "DELETE ":
			delete(s.indices, x.name)
		case "DELETE _doc":
			delete(x.stored, r.argument)
		case "POST _refresh":
			x.refresh()
		case "PUT _settings":
			r.decode(&x.settings)
		case "PUT _mapping":
			mapping := struct {
				Dynamic bool
				Meta    any `json:"_meta"`
			}{x.dynamic, x.meta}
			r.decode(&mapping)
			x.dynamic = mapping.Dynamic
			x.meta = mapping.Meta
		default:
			return failure(http.StatusBadRequest, "unknown_to_the_stand_in", action)
		}
	}
	return success(object{})
}

// match finds the indices that a list of patterns names, directly or by an alias.
func (s *standIn) match(patterns string) (matched []*index) {
	matches := func(name string) bool {
		return slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
			ok, _ := path.Match(pattern, name) // a bad pattern matches nothing
			return ok
		})
	}
	for _, x := range s.indices {
		if matches(x.name) || slices.ContainsFunc(slices.Collect(maps.Keys(x.aliases)), matches) {
			matched = append(matched, x)
		}
	}
	return matched
}

func describe(indices []*index) reply {
	all := object{}
	for _, x := range indices {
		all[x.name] = object{
			"aliases":  x.aliases,
			"mappings": object{"_meta": x.meta},
			"settings": object{"index": x.settings},
		}
	}
	return success(all)
}

func (s *standIn) create(r request) reply {
	if s.indices[r.target] != nil {
		return failure(http.StatusBadRequest, "resource_already_exists_exception", r.target)
	}
	x := &index{
		name: r.target, aliases: object{}, settings: object{}, dynamic: true,
		fields: map[string]bool{}, stored: map[string]document{},
	}
	var definition struct{ Aliases, Settings, Mappings object }
	r.decode(&definition)
	for alias := range definition.Aliases {
		if s.indices[alias] != nil {
			return failure(http.StatusBadRequest, "invalid_alias_name_exception", "an index has the name "+alias)
		}
		if len(s.match(alias)) > 0 {
			reason := "alias [" + alias + "] has more than one write index"
			return failure(http.StatusInternalServerError, "illegal_state_exception", reason)
		}
	}
	maps.Copy(x.aliases, definition.Aliases)
	maps.Copy(x.settings, definition.Settings)
	x.meta = definition.Mappings["_meta"]
	s.indices[x.name] = x
	return success(object{})
}

func (s *standIn) clone(original *index, name string) reply {
	if !original.isBlocked() {
		return failure(http.StatusInternalServerError, "illegal_state_exception", "the index must block writes")
	}
	created := s.create(request{target: name})
	if created.status == http.StatusOK {
		s.indices[name].stored = maps.Clone(original.stored)
	}
	return created
}

// updateAliases does all of its actions, or none.
func (s *standIn) updateAliases(r request) reply {
	var update struct {
		Actions []map[string]struct{ Index, Alias string }
	}
	r.decode(&update)
	var steps []func()
	for _, action := range update.Actions {
		for verb, on := range action {
			x := s.indices[on.Index]
			switch {
			case x == nil:
				return noSuchIndex(on.Index)
			case verb == "add":
				steps = append(steps, func() { x.aliases[on.Alias] = object{} })
			case verb == "remove_index":
				steps = append(steps, func() { delete(s.indices, on.Index) })
			case x.aliases[on.Alias] == nil:
				return failure(http.StatusNotFound, "aliases_not_found_exception", on.Alias)
			default:
				steps = append(steps, func() { delete(x.aliases, on.Alias) })
			}
		}
	}
	for _, step := range steps {
		step()
	}
	return success(object{})
}
