package kafkatest

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
)

// FixAWSCredentials gives the AWS SDK the key AKIDTEST and no region, and keeps it from the host's files and network.
func FixAWSCredentials(t testing.TB) {
	endpoint := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(endpoint.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":            endpoint.URL,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ACCESS_KEY_ID":           "AKIDTEST",
		"AWS_SECRET_ACCESS_KEY":       "secret",
		"AWS_CONFIG_FILE":             absent,
		"AWS_SHARED_CREDENTIALS_FILE": absent,
		"AWS_PROFILE":                 "",
		"AWS_REGION":                  "",
		"AWS_DEFAULT_REGION":          "",
	} {
		t.Setenv(name, value)
	}
}
