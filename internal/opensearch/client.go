// Package opensearch keeps job documents in OpenSearch: the indices behind a source's alias, and bulk writes to them.
package opensearch

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/signer/awsv2"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka/secure"
	"github.com/qstream-hpc/qstream/internal/lib/retry"
)

const (
	requestLimit = time.Minute
	// A command that somebody waits for gives up on the first contact after this time.
	patience = 10 * time.Second
)

// Object is a request's JSON.
type Object = map[string]any

// Client is a connection to OpenSearch. It is safe for concurrent use.
type Client struct {
	url       string
	log       *slog.Logger
	health    *health.Registry
	transport *opensearch.Client
}

// Connect returns once OpenSearch answers. With wait it outlasts an outage.
func Connect(
	ctx context.Context, cfg config.OpenSearch, log *slog.Logger, status *health.Registry, wait bool,
) (*Client, error) {
	settings, err := clientSettings(ctx, cfg)
	if err != nil {
		return nil, err
	}
	c := &Client{url: cfg.URL, log: log, health: status}
	if c.transport, err = opensearch.NewClient(settings); err != nil {
		return nil, config.Invalid("opensearch: %w", err)
	}
	attempts := ctx
	if !wait {
		var cancel context.CancelFunc
		attempts, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	var outage error
	err = c.retry(attempts, "connecting to OpenSearch", func() error {
		err := c.send(attempts, http.MethodGet, "/"+pattern+"/_alias", nil, &Object{})
		if attempts.Err() == nil {
			outage = err
		}
		return err
	})
	if err != nil && ctx.Err() == nil && attempts.Err() != nil {
		err = fmt.Errorf("OpenSearch at %s did not answer in %s; check --opensearch, and that it is up (%w)", cfg.URL, patience, errors.Join(outage, err))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func clientSettings(ctx context.Context, cfg config.OpenSearch) (settings opensearch.Config, err error) {
	if cfg.URL == "" {
		return settings, config.Invalid("this command needs OpenSearch: give --opensearch URL")
	}
	password, err := cfg.ReadPassword()
	if err != nil {
		return settings, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if transport.TLSClientConfig, err = secure.TLS(cfg.TLS); err != nil {
		return settings, fmt.Errorf("opensearch.%w", err)
	}
	// The library's own retries come within milliseconds and give up, and its discovery would go round a proxy.
	settings = opensearch.Config{
		Addresses: []string{cfg.URL}, Username: cfg.Username, Password: password, Transport: transport,
		DisableRetry: true, DiscoverNodesOnStart: new(false), HealthCheckMaxRetries: -1,
	}
	if cfg.AWSRegion == "" {
		return settings, nil
	}
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(cfg.AWSRegion))
	if err == nil {
		_, err = aws.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return settings, fmt.Errorf("opensearch.aws_region is set, but there are no AWS credentials; give the host a role, or set AWS_PROFILE: %w", err)
	}
	settings.Signer, err = awsv2.NewSigner(aws)
	return settings, err
}

// Close ends the idle connections.
func (c *Client) Close() { _ = c.transport.Close() }

// Error is OpenSearch's answer to a request, or to one item of a bulk request.
type Error struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("OpenSearch answered %d %s %.500s", e.Status, e.Type, e.Reason))
}

// HasStatus reports whether err is OpenSearch's answer with that HTTP status.
func HasStatus(err error, status int) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status == status
}

// isTemporary includes the blocks that a full disk or an operator puts on an index.
func (e *Error) isTemporary() bool {
	return e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout || e.Status >= 500 ||
		e.Type == "cluster_block_exception" || e.Type == "index_closed_exception"
}

// Do makes a request, and decodes the answer into result unless that is nil. It outlasts an outage.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) (err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return err
		}
	}
	return c.retry(ctx, "asking OpenSearch", func() error { return c.send(ctx, method, path, data, result) })
}

func (c *Client) retry(ctx context.Context, what string, request func() error) error {
	return retry.Forever(ctx, c.log, what, func() error {
		err := request()
		if permanent := c.permanent(err); permanent != nil {
			return retry.Permanent(permanent)
		}
		c.health.Set("opensearch", err)
		return err
	})
}

// permanent adds the remedy to an error that waiting does not mend. For any other it returns nil.
func (c *Client) permanent(err error) error {
	server := "OpenSearch at " + c.url
	answer, answered := errors.AsType[*Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case answered && answer.isTemporary():
		return nil
	case answered && (answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden):
		return fmt.Errorf("%s refused this user; check the username and password, or aws_region, under opensearch, and the user's rights (%w)", server, err)
	case untrusted:
		return fmt.Errorf("%s has a certificate that cannot be verified; check opensearch.tls.ca_file, and that the URL has the name in the certificate (%w)", server, err)
	case secure.TLSRefused(err):
		return fmt.Errorf("%s refused the TLS handshake; check opensearch.tls.cert_file and key_file (%w)", server, err)
	case plaintext, errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s does not speak TLS; begin the URL with http://", server)
	case notJSON:
		return fmt.Errorf("%s does not answer as OpenSearch does; is this the URL of Dashboards?", server)
	case answered:
		return err
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, path string, body []byte, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.Stream(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		var answer struct{ Error Error }
		if json.Unmarshal(data, &answer) != nil || answer.Error.Type == "" {
			answer.Error.Reason = strings.Join(strings.Fields(string(data[:min(len(data), 200)])), " ")
		}
		answer.Error.Status = response.StatusCode
		return &answer.Error
	case result != nil:
		return json.Unmarshal(data, result)
	}
	return nil
}
