package boundedfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAFileIsReadUpToTheLimitAndNoFurther(t *testing.T) {
	path := testenv.Write(t, filepath.Join(t.TempDir(), "file"), strings.Repeat("x", MB))
	data, err := Read(path, MB)
	testenv.Must(t, err)
	testenv.Equal(t, "bytes", len(data), MB)

	testenv.Must(t, os.Truncate(path, MB+1))
	_, err = Read(path, MB)
	testenv.Contains(t, fmt.Sprint(err), path, "larger than the limit of 1 MB")

	_, err = Read(path+".absent", MB)
	testenv.Equal(t, "a missing file is told apart", errors.Is(err, fs.ErrNotExist), true)
}

func TestADeviceIsEmptyOrTooLarge(t *testing.T) {
	data, err := Read(os.DevNull, MB)
	testenv.Must(t, err)
	testenv.Equal(t, "bytes", len(data), 0)
	_, err = Read("/dev/zero", MB)
	testenv.Contains(t, fmt.Sprint(err), "/dev/zero is larger than")
}

func TestAPipeIsReadToItsEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testenv.Must(t, unix.Mkfifo(path, 0o600))
	text := strings.Repeat("x", MB/2) // more than a pipe holds
	go func() { _ = os.WriteFile(path, []byte(text), 0) }()
	data, err := Read(path, MB)
	testenv.Must(t, err)
	testenv.Equal(t, "bytes", len(data), len(text))
}
