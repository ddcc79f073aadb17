// Package boundedfile reads a whole file that a user has named, and that may be huge or a device with no end.
package boundedfile

import (
	"fmt"
	"io"
	"os"
)

// MB is the unit of limits.
const MB = 1 << 20

// Read is os.ReadFile for a file of at most limit bytes. Its errors name the file.
// It counts what it reads, since a pipe, as in --config <(command), has no size to ask for.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB; check that it is the right file", path, limit/MB)
	}
	return data, nil
}
