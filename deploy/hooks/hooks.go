// Package hooks carries the PBS hook into the binary, from which "qstream setup" installs it.
package hooks

import "embed"

// Files holds guard.py.
//
//go:embed guard.py
var Files embed.FS
