package opensearch

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/opensearch-project/opensearch-go/v4"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const requestTimeout = time.Minute

// transport lies under the library's API, and gives each call what the library lacks: a timeout,
// retries that outlast an outage, and one type of error that always has the HTTP status.
//
// An attempt may have taken effect though its answer was lost. So a call that cannot be repeated,
// such as creating an index or moving an alias, must expect to fail on its own earlier success.
type transport struct {
	connection *opensearch.Client
	url        string
	log        *slog.Logger
	health     *health.Registry
	// failsOnBlock is set by Client.FailOnBlockedIndex.
	failsOnBlock bool
}

// Perform repeats a request until it succeeds, or fails for good.
func (t *transport) Perform(request *http.Request) (*http.Response, error) {
	var answer []byte
	err := t.retry(request.Context(), "asking OpenSearch", func() (err error) {
		answer, err = t.send(request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(answer))}, nil
}

// retry repeats attempt through an outage, and meanwhile reports OpenSearch as unhealthy.
func (t *transport) retry(ctx context.Context, what string, attempt func() error) error {
	return retry.Forever(ctx, t.log, what, func() error {
		err := attempt()
		if t.failsOnBlock && IsIndexBlocked(err) {
			return retry.Permanent(err)
		}
		if permanent := explainPermanent(t.url, err); permanent != nil {
			return retry.Permanent(permanent)
		}
		t.health.Set("opensearch", err)
		return err
	})
}

// send makes one attempt, and returns the answer's body. The request can be sent again.
func (t *transport) send(request *http.Request) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	attempt := request.Clone(ctx)
	if request.GetBody != nil {
		attempt.Body, err = request.GetBody()
		if err != nil {
			return nil, err
		}
	}
	response, err := t.connection.Stream(attempt)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, parseError(response.StatusCode, answer)
	case !bytes.HasPrefix(bytes.TrimSpace(answer), []byte("{")):
		return nil, errNotOpenSearch
	}
	return answer, nil
}
