package logset

import (
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestPathsAreSortedIntoClusters(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, id := range map[string]string{
		"a/20260824": "1.head.example.org", "b/20260824": "1.cloud", "also-a/20260824": "2.head",
		"old/20250824": "1.former", "x=y/20260825": "3.head",
	} {
		day := path[len(path)-8:]
		testenv.Write(t, path, day[4:6]+"/"+day[6:]+"/"+day[:4]+" 10:00:00;Q;"+id+";queue=workq\n")
	}
	own := Options{Cluster: "own"}
	for name, c := range map[string]struct {
		paths   []string
		options Options
		want    []Set
	}{
		"named": {
			[]string{"p=a", "q=b", "p=old"}, own,
			[]Set{{"p", []string{"a", "old"}, false}, {"q", []string{"b"}, false}},
		},
		"a path with =":      {[]string{"x=y"}, own, []Set{{"own", []string{"x=y"}, false}}},
		"a renamed server":   {[]string{"old", "a"}, own, []Set{{"own", []string{"old", "a"}, false}}},
		"one server's parts": {[]string{"a", "also-a"}, own, []Set{{"own", []string{"a", "also-a"}, false}}},
		"two servers": {
			[]string{"a", "b"}, own,
			[]Set{{"head", []string{"a"}, true}, {"cloud", []string{"b"}, true}},
		},
		"one is this host's": {
			[]string{"a", "b"}, Options{Cluster: "own", Logs: "a"},
			[]Set{{"own", []string{"a"}, false}, {"cloud", []string{"b"}, true}},
		},
		"with --cluster": {
			[]string{"a", "b"}, Options{Cluster: "own", IsChosen: true},
			[]Set{{"own", []string{"a", "b"}, false}},
		},
	} {
		testenv.Equal(t, name, Sort(t.Context(), c.paths, c.options), c.want)
	}
}
