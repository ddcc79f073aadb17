package document

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Type is the kind of value that a field always has, unless it is absent.
type Type string

// The types of fields.
const (
	String  Type = "string"
	Integer Type = "integer"
	Float   Type = "float"
	// Time is a string such as 2026-08-24T14:46:43, in UTC.
	Time    Type = "time"
	Strings Type = "strings"
	// Numbers is an object whose values are numbers.
	Numbers Type = "numbers"
	// Object is kept for the fields of later releases.
	Object Type = "object"
)

// Origin says where a field's value comes from.
type Origin int

// The origins of fields.
const (
	// Derived fields are calculated.
	Derived Origin = iota
	// Logged fields are the record's attribute of that name.
	Logged
	// Resource fields are the job's resource of that name.
	Resource
)

// Field is one of the document's own fields. Every other field is a string from the site.
type Field struct {
	Name   string
	Type   Type
	Origin Origin
}

// All is closed: a new name would take that of some site's resource. New fields go under qstream.
var All = []Field{
	{"schema_version", Integer, Derived},
	{"cluster", String, Derived},
	{"scheduler", String, Derived},
	{"stream", String, Derived},
	{"seq", Integer, Derived},
	{"run_id", String, Derived},
	{"job_id", String, Derived},
	{"job_uuid", String, Derived},
	{"soca_cluster_id", String, Derived},
	{"outcome", String, Derived},

	{"user", String, Logged},
	{"group", String, Logged},
	{"account", String, Logged},
	{"project", String, Logged},
	{"jobname", String, Logged},
	{"queue", String, Logged},
	{"exec_host", String, Logged},
	{"exec_vnode", String, Logged},
	{"session", String, Logged},
	{"run_count", String, Logged},
	{"Exit_status", Integer, Logged},
	{"ctime", Integer, Logged},
	{"qtime", Integer, Logged},
	{"etime", Integer, Logged},
	{"start", Integer, Logged},
	{"end", Integer, Logged},

	{"nodect", Integer, Resource},
	{"root_size", Integer, Resource},
	{"scratch_size", Integer, Resource},
	{"mpiprocs", Integer, Resource},
	{"ppn", Integer, Resource},
	{"instance_types", String, Resource},

	{"ctime_iso", Time, Derived},
	{"qtime_iso", Time, Derived},
	{"etime_iso", Time, Derived},
	{"start_iso", Time, Derived},
	{"end_iso", Time, Derived},
	{"simulation_time_seconds", Integer, Derived},
	{"simulation_time_minutes", Float, Derived},
	{"simulation_time_hours", Float, Derived},
	{"simulation_time_days", Float, Derived},
	{"wait_seconds", Integer, Derived},
	{"suspended_seconds", Integer, Derived},
	{"suspend_count", Integer, Derived},
	{"core_hours", Float, Derived},
	{"mem_kb", Integer, Derived},
	{"vmem_kb", Integer, Derived},
	{"exec_nodes", Strings, Derived},
	{"node_classes", Strings, Derived},
	{"requested", Numbers, Derived},
	{"used", Numbers, Derived},

	{"estimated_price_storage_root_size", Float, Derived},
	{"estimated_price_storage_scratch_size", Float, Derived},
	{"estimated_price_storage_scratch_iops", Float, Derived},
	{"estimated_price_fsx_lustre", Float, Derived},
	{"estimated_price_ec2_ondemand", Float, Derived},
	{"estimated_price_ec2_reserved", Float, Derived},
	{"estimated_price_ondemand", Float, Derived},
	{"estimated_price_reserved", Float, Derived},
	{"cost", Float, Derived},
	{"price_source", String, Derived},
	{"unpriced_reason", String, Derived},

	{"qstream", Object, Derived},
}

var byName = func() map[string]Field {
	fields := make(map[string]Field, len(All))
	for _, field := range All {
		fields[field.Name] = field
	}
	return fields
}()

// Lookup finds one of the document's own fields.
func Lookup(name string) (Field, bool) {
	field, ok := byName[name]
	return field, ok
}

// resourcePrefix goes before the name of a resource that cannot have its own.
const resourcePrefix = "resource_"

// forResource is the field that holds a site's resource as text. The name depends on nothing else in
// the job: user is always resource_user, and so a real resource_user is always resource_resource_user.
func forResource(name string) string {
	key := keyFor(name)
	stem := key
	for strings.HasPrefix(stem, resourcePrefix) {
		stem = stem[len(resourcePrefix):]
	}
	// OpenSearch and its plugins keep names that begin with an underscore.
	if _, ours := byName[stem]; ours || stem != "" && stem[0] == '_' {
		return resourcePrefix + key
	}
	return key
}

const longestKey = 200

// keyFor makes a name fit to be a key at any level of the document. The result needs no escaping in JSON.
//
// OpenSearch takes a.b for a path, which cannot stand beside a. The dot becomes
// a colon, which no name in the log has, so that two names never become one.
func keyFor(name string) string {
	plain := 0
	hasDot := false
	for plain < min(len(name), longestKey) && keyBytes[name[plain]] {
		hasDot = hasDot || name[plain] == '.'
		plain++
	}
	key := name[:plain]
	if hasDot {
		key = strings.ReplaceAll(key, ".", ":")
	}
	if plain == len(name) && name != "" {
		return key
	}
	sum := sha256.Sum256([]byte(name))
	return key + "~" + hex.EncodeToString(sum[:8])
}

var keyBytes = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") {
		table[c] = true
	}
	return table
}()
