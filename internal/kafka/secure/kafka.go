package secure

import (
	"context"
	"crypto/tls"
	"fmt"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	mskiam "github.com/segmentio/kafka-go/sasl/aws_msk_iam_v2"

	"github.com/qstream-hpc/qstream/internal/config"
)

// KafkaTLS is TLS for the brokers. MSK offers IAM only over TLS, so that mechanism implies it.
func KafkaTLS(cfg config.Kafka) (*tls.Config, error) {
	cfg.TLS.Enabled = cfg.TLS.Enabled || cfg.SASL.Mechanism == config.MSKIAM
	client, err := TLS(cfg.TLS)
	if err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	return client, nil
}

// MSK signs in with the host's AWS credentials, which the SDK finds and renews.
func MSK(ctx context.Context, cfg config.SASL) (*mskiam.Mechanism, error) {
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(cfg.AWSRegion))
	if err != nil {
		return nil, config.Invalid("kafka.sasl: reading the AWS configuration: %w", err)
	}
	if aws.Region == "" {
		const problem = "kafka.sasl: %s needs the brokers' region in aws_region or AWS_REGION"
		return nil, config.Invalid(problem, config.MSKIAM)
	}
	if _, err := aws.Credentials.Retrieve(ctx); err != nil {
		const remedy = "give the host a role, or set AWS_PROFILE"
		return nil, fmt.Errorf("kafka.sasl: %s found no AWS credentials; %s: %w", config.MSKIAM, remedy, err)
	}
	return mskiam.NewMechanism(aws), nil
}
