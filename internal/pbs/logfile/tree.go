package logfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// maxDepth allows for year, month and day, and ends a loop of links.
const maxDepth = 3

// periodName is that of a folder which is entered: 2026, 08, 2026-08 or Aug. A folder of another
// name may hold another server's logs, whose jobs would be taken for this one's.
var periodName = regexp.MustCompile(`^(?i)([-_.\d]*\d|[-_\d]*(` + monthNames + `)[-_\d]*)$`)

const monthNames = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|" +
	"sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"

// tree is the names in a folder and in its subfolders of years and months.
type tree struct {
	// files also has the folders that were not entered.
	files []place
	// modified has the time of each folder that was entered, from before its names were read.
	modified map[string]time.Time
	// failures say why a subfolder could not be entered.
	failures map[string]error
}

// place is a path, and the same path from the top of the tree.
type place struct{ path, relative string }

// walk reads the names under a path, which may be a file's. Skip may be nil.
func walk(path string, info fs.FileInfo, skip func(name string) bool) (tree, error) {
	if !info.IsDir() {
		return tree{files: []place{{filepath.Clean(path), filepath.Base(path)}}}, nil
	}
	t := tree{modified: map[string]time.Time{}, failures: map[string]error{}}
	err := t.enter(place{path: path}, info, 0, skip)
	return t, err
}

func (t *tree) enter(folder place, info fs.FileInfo, depth int, skip func(name string) bool) error {
	children, err := os.ReadDir(folder.path)
	if err != nil {
		return err
	}
	t.modified[folder.path] = info.ModTime()
	for _, child := range children {
		name := child.Name()
		if skip != nil && skip(name) {
			continue
		}
		found := place{filepath.Join(folder.path, name), filepath.Join(folder.relative, name)}
		mayEnter := depth < maxDepth && !child.Type().IsRegular() && periodName.MatchString(name)
		if !mayEnter || !t.enterIfFolder(found, depth+1, skip) {
			t.files = append(t.files, found)
		}
	}
	return nil
}

// enterIfFolder follows a link, as sites move old years to another disk.
func (t *tree) enterIfFolder(found place, depth int, skip func(name string) bool) (entered bool) {
	info, err := os.Stat(found.path) // a failure comes again when the name is looked at as a file
	if err != nil || !info.IsDir() {
		return false
	}
	if err := t.enter(found, info, depth, skip); err != nil {
		t.failures[found.path] = subfolderError{explain(found.path, err)}
		return false
	}
	return true
}

// whyNotEntered is asked of a folder that is among the files.
func (t *tree) whyNotEntered(path string) error {
	if err := t.failures[path]; err != nil {
		return err
	}
	return errFolder
}

// hasChanged reports whether names may have come or gone since the walk.
func (t *tree) hasChanged() bool {
	for path, modified := range t.modified {
		if info, err := os.Stat(path); err != nil || !info.ModTime().Equal(modified) {
			return true
		}
	}
	return len(t.modified) == 0
}
