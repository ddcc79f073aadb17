// Package opensearch keeps job documents in OpenSearch: the indices behind a source's alias, and bulk writes to them.
// Every call outlasts an outage, so an error other than that of its context is one that waiting does not mend.
package opensearch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/signer"
	"github.com/opensearch-project/opensearch-go/v4/signer/awsv2"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

// A command that somebody waits for gives up on the first contact after this time.
const connectTimeout = 10 * time.Second

// Client is a connection to OpenSearch. It is safe for concurrent use.
type Client struct {
	api       *opensearchapi.Client
	transport *transport
}

// Connect returns once OpenSearch answers. With wait it outlasts an outage.
func Connect(
	ctx context.Context, cfg config.OpenSearch, log *slog.Logger, status *health.Registry, wait bool,
) (*Client, error) {
	settings, err := clientSettings(ctx, cfg)
	if err != nil {
		return nil, err
	}
	connection, err := opensearch.NewClient(settings)
	if err != nil {
		return nil, config.Invalid("opensearch: %w", err)
	}
	t := &transport{connection: connection, url: cfg.URL, log: log, health: status}
	c := &Client{api: opensearchapi.NewFromClient(&opensearch.Client{Transport: t}), transport: t}
	if err := c.awaitAnswer(ctx, wait); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// FailOnBlockedIndex makes a request to an index that is closed or blocked fail, where it would wait.
// It is for a caller that has other indices to write to, and must come before that caller's first request.
func (c *Client) FailOnBlockedIndex() { c.transport.failsOnBlock = true }

// Close ends the idle connections.
func (c *Client) Close() {
	_ = c.transport.connection.Close() // nothing is in flight that could be lost
}

// awaitAnswer asks about our own indices, because a user may have no right to anything else.
func (c *Client) awaitAnswer(ctx context.Context, wait bool) error {
	attempts := ctx
	if !wait {
		var cancel context.CancelFunc
		attempts, cancel = context.WithTimeout(ctx, connectTimeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(attempts, http.MethodGet, "/"+dashboardPattern+"/_alias", nil)
	if err != nil {
		return err
	}
	var outage error // the last failure that the timeout did not cause
	err = c.transport.retry(attempts, "connecting to OpenSearch", func() error {
		_, err := c.transport.send(request)
		if attempts.Err() == nil {
			outage = err
		}
		return err
	})
	timedOut := attempts.Err() != nil && ctx.Err() == nil
	if err != nil && timedOut {
		return fmt.Errorf("OpenSearch at %s did not answer in %s; check --opensearch, and that it is up (%w)",
			c.transport.url, connectTimeout, errors.Join(outage, err))
	}
	return err
}

func clientSettings(ctx context.Context, cfg config.OpenSearch) (opensearch.Config, error) {
	if cfg.URL == "" {
		return opensearch.Config{}, config.Invalid("this command needs OpenSearch: give --opensearch URL")
	}
	password, err := cfg.ReadPassword()
	if err != nil {
		return opensearch.Config{}, err
	}
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 16
	pool.TLSClientConfig, err = secure.TLS(cfg.TLS)
	if err != nil {
		return opensearch.Config{}, fmt.Errorf("opensearch.%w", err)
	}
	settings := opensearch.Config{
		Addresses: []string{cfg.URL},
		Username:  cfg.Username,
		Password:  password,
		Transport: pool,
		// The library's own retries come within milliseconds and give up, and its discovery would go round a proxy.
		DisableRetry:          true,
		DiscoverNodesOnStart:  new(false),
		HealthCheckMaxRetries: -1,
	}
	if cfg.AWSRegion != "" {
		settings.Signer, err = awsSigner(ctx, cfg.AWSRegion)
	}
	return settings, err
}

// awsSigner fetches the credentials now. Left to the first request, their absence would look like an outage.
func awsSigner(ctx context.Context, region string) (signer.Signer, error) {
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region))
	if err == nil {
		_, err = aws.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opensearch.aws_region is set, but there are no AWS credentials; "+
			"give the host a role, or set AWS_PROFILE: %w", err)
	}
	return awsv2.NewSigner(aws)
}

// Object is a request's JSON.
type Object = map[string]any

func encode(body Object) io.Reader {
	data, _ := json.Marshal(body) // this package's bodies hold only text, integers and other JSON, which cannot fail
	return bytes.NewReader(data)
}
