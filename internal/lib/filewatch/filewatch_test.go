package filewatch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAFileIsReadWhenItComesChangesAndGoes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sheet.csv")
	read := Files{}
	read.Note(path)
	testenv.Equal(t, "whether a missing file is regular", read.IsRegular(path), false)

	contents := make(chan string, 10)
	go Watch(t.Context(), read, func(read Files) error {
		read.Note(path)
		data, err := os.ReadFile(path)
		contents <- string(data)
		return err
	})
	for _, text := range []string{"first", "the second"} {
		testenv.Must(t, os.WriteFile(path, []byte(text), 0o600))
		testenv.Equal(t, "what was read", <-contents, text)
	}
	testenv.Must(t, os.Remove(path))
	testenv.Equal(t, "what was read of no file", <-contents, "")
}
