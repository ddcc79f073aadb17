package kafka

import (
	"context"
	"fmt"
)

// CheckKeptForever says why Kafka may delete a topic's oldest records, or why that is not known.
func (b *Bus) CheckKeptForever(ctx context.Context, topic Topic) error {
	name := b.Name(topic)
	described, err := b.Admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return err
	}
	settings, err := described.On(name, nil)
	if err == nil {
		err = settings.Err
	}
	if err != nil {
		return fmt.Errorf("the settings of %s cannot be read: %w", name, err)
	}
	for _, setting := range settings.Configs {
		isRetention := setting.Key == "retention.ms" || setting.Key == "retention.bytes"
		if isRetention && setting.MaybeValue() != "-1" {
			return fmt.Errorf("%s is %s", setting.Key, setting.MaybeValue())
		}
	}
	return nil
}
