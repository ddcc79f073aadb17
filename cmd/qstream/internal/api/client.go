package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/lookup"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/table"
	"github.com/qstream-hpc/qstream/internal/config"
)

const (
	clientTimeout = 30 * time.Second
	longestAnswer = 64 << 20
)

// Client asks a running qstream.
type Client struct {
	// URL is that of its page. Without a scheme it is http.
	URL string
	// Username and Password are sent if there is a password.
	Username, Password string
}

// Job looks one up by an id in any spelling.
func (c Client) Job(ctx context.Context, id string, query url.Values) (*lookup.Job, error) {
	address, err := c.address()
	if err != nil {
		return nil, err
	}
	address = address.JoinPath(prefix, "jobs", url.PathEscape(id))
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if c.Password != "" {
		request.SetBasicAuth(c.Username, c.Password)
	}
	response, err := (&http.Client{Timeout: clientTimeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("qstream does not answer; check --server: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && c.Password != "" {
		return nil, fmt.Errorf("the server has refused the password of its user %q", c.Username)
	}
	return readJob(response)
}

// address quotes neither the URL nor the parser's error, because they might hold a password.
func (c Client) address() (*url.URL, error) {
	text := c.URL
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	switch {
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Host == "":
		return nil, config.Invalid("--server: expected a URL such as http://qstream.example.org:8470")
	case address.User != nil:
		return nil, config.Invalid("--server: a password in the URL would show in the process list; " +
			"use QSTREAM_PAGE_PASSWORD or page.password_file")
	}
	return address, nil
}

func readJob(response *http.Response) (*lookup.Job, error) {
	var body struct {
		lookup.Job
		refusal
	}
	err := json.NewDecoder(io.LimitReader(response.Body, longestAnswer)).Decode(&body)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("the server asks for its password; set QSTREAM_PAGE_PASSWORD, " +
			"and QSTREAM_PAGE_USERNAME unless that is qstream")
	case err == nil && body.Error != "":
		return nil, errors.New(table.Printable(body.Error))
	case err != nil || response.StatusCode != http.StatusOK || body.ID == "":
		const format = "the server's answer (status %d) is not qstream's; " +
			"check --server, and that it is as new as this command"
		return nil, fmt.Errorf(format, response.StatusCode)
	}
	return &body.Job, nil
}
