package config

import "github.com/qstream-hpc/qstream/internal/lib/boundedfile"

// Path is a file or folder. In the configuration file it is relative to that file.
type Path string

// Read is for a small file, such as a password or certificates. All public authorities together take 0.25 MB.
func (p Path) Read() ([]byte, error) {
	return boundedfile.Read(string(p), maxFileBytes)
}
