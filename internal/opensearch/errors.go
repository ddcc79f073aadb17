package opensearch

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/qstream-hpc/qstream/internal/kafka/secure"
)

var errNotOpenSearch = errors.New("the answer is not a JSON object")

// Error is OpenSearch's answer to a request, or to one item of a bulk request.
type Error struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("OpenSearch answered %d %s %.500s", e.Status, e.Type, e.Reason))
}

// parseError reads a failure's body. Of one that is not OpenSearch's, such as a proxy's page, it keeps the beginning.
func parseError(status int, body []byte) *Error {
	var answer struct{ Error Error }
	err := json.Unmarshal(body, &answer)
	if err != nil || answer.Error.Type == "" {
		beginning := string(body[:min(len(body), 200)])
		answer.Error.Reason = strings.Join(strings.Fields(beginning), " ")
	}
	answer.Error.Status = status
	return &answer.Error
}

// IsNotFound reports whether err says that an index, an alias or a document does not exist.
func IsNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

func hasStatus(err error, status int) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status == status
}

// ignoreExisting drops the error that an index is there already: an attempt whose answer was lost may have made it.
func ignoreExisting(err error) error {
	if answer, ok := errors.AsType[*Error](err); ok && answer.Type == "resource_already_exists_exception" {
		return nil
	}
	return err
}

// isTemporary includes the blocks that a full disk or an operator puts on an index.
func (e *Error) isTemporary() bool {
	if e.isRefusedState() {
		return false
	}
	busy := e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout
	return busy || e.isBlock() || e.Status >= http.StatusInternalServerError
}

// isRefusedState recognises refusals that are answered with 500, as if they were an outage.
// A request meets them when somebody else has changed an alias or an index since qstream looked.
func (e *Error) isRefusedState() bool {
	isAliasTaken := strings.Contains(e.Reason, "more than one write index")
	isOpenToWrites := strings.Contains(e.Reason, "must block write")
	return e.Type == "illegal_state_exception" && (isAliasTaken || isOpenToWrites)
}

func (e *Error) isBlock() bool {
	return e.Type == "cluster_block_exception" || e.Type == "index_closed_exception"
}

// IsIndexBlocked leaves out the blocks of a cluster that is starting or has no manager, which are answered with 503.
func IsIndexBlocked(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.isBlock() && answer.Status < http.StatusInternalServerError
}

// explainPermanent adds the remedy to an error that waiting does not mend. For any other it returns nil.
func explainPermanent(url string, err error) error {
	server := "OpenSearch at " + url
	answer, answered := errors.AsType[*Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	_, brokenJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case answered && answer.isTemporary():
		return nil
	case hasStatus(err, http.StatusUnauthorized), hasStatus(err, http.StatusForbidden):
		return fmt.Errorf("%s refused this user; "+
			"check the username and password, or aws_region, under opensearch, and the user's rights (%w)", server, err)
	case untrusted:
		return fmt.Errorf("%s has a certificate that cannot be verified; "+
			"check opensearch.tls.ca_file, and that the URL has the name in the certificate (%w)", server, err)
	case secure.TLSRefused(err):
		return fmt.Errorf("%s refused the TLS handshake; check opensearch.tls.cert_file and key_file (%w)", server, err)
	case plaintext, errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s does not speak TLS; begin the URL with http://", server)
	case brokenJSON, errors.Is(err, errNotOpenSearch):
		return fmt.Errorf("%s does not answer as OpenSearch does; is this the URL of Dashboards?", server)
	case answered:
		return err
	}
	return nil
}
