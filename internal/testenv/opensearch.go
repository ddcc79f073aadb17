package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
)

const sharedOpenSearch = "127.0.0.1:19200"

// OpenSearch returns the URL of the server that "make services" starts.
func OpenSearch(t testing.TB) string {
	t.Helper()
	requireListener(t, "OpenSearch", sharedOpenSearch)
	return "http://" + sharedOpenSearch
}

// Cluster returns a new cluster name. The indices whose names contain it are deleted from the
// shared OpenSearch when the test ends. A test may also use it with no OpenSearch running.
func Cluster(t testing.TB) string {
	t.Helper()
	name := Name(t)
	t.Cleanup(func() {
		if testing.Short() || !listening(sharedOpenSearch) {
			return
		}
		if err := deleteIndices("*" + name + "*"); err != nil {
			t.Logf("indices of %s are left behind: %v", name, err)
		}
	})
	return name
}

func deleteIndices(pattern string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	url := "http://" + sharedOpenSearch + "/" + pattern + "?expand_wildcards=all"
	request, err := http.NewRequestWithContext(ctx, http.MethodDelete, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return nil
}
