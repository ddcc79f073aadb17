// Package hooks carries the PBS hooks into the binary, from which "qstream setup" installs them.
package hooks

import "embed"

// Files holds gate.py and guard.py.
//
//go:embed gate.py guard.py
var Files embed.FS
