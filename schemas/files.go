package schemas

import "embed"

// Files holds event.schema.json, job.schema.json, usage.schema.json, budget.schema.json
// and reject.schema.json, and mapping.json, the definition of an index.
//
//go:embed *.json
var Files embed.FS
