package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/qstream-hpc/qstream/internal/config"
)

// CheckFailure is for a failure that a broker in this process cannot bring about.
func (b *Bus) CheckFailure(failure kgo.FetchError) error { return b.checkFailure(failure) }

// MSKLogin is the first message of a login to MSK, which no broker here would accept.
func MSKLogin(ctx context.Context, region, address string) ([]byte, error) {
	login, err := mechanism(ctx, config.SASL{Mechanism: config.MSKIAM, AWSRegion: region})
	if err != nil {
		return nil, err
	}
	_, request, err := login.Authenticate(ctx, address)
	return request, err
}
