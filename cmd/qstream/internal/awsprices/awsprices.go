// Package awsprices fetches EC2's list prices from the AWS Price List API.
package awsprices

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const (
	// The API answers for all regions from a few of them.
	apiRegion = "us-east-1"
	// The API throttles readily, and nobody waits for a daily timer.
	maxAttempts = 8
)

// Fetch returns the price of each Linux instance type in a region, by name. Without a region it takes the SDK's.
// It fails rather than return none, or a part of them.
func Fetch(ctx context.Context, region string) ([]tariff.Price, error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, config.Invalid("reading the AWS configuration: %w", err)
	}
	region = cmp.Or(region, settings.Region)
	if region == "" {
		return nil, config.Invalid("whose prices? Give --region, or set costs.region or AWS_REGION")
	}
	products, err := listProducts(ctx, newClient(settings), region)
	if err != nil {
		return nil, err
	}
	byType := map[string]tariff.Price{}
	for _, p := range products {
		if price, ok := p.price(region); ok {
			byType[price.InstanceType] = price
		}
	}
	if len(byType) == 0 {
		return nil, fmt.Errorf("AWS lists no prices for region %q; give a code such as us-east-1", region)
	}
	byName := func(a, b tariff.Price) int { return cmp.Compare(a.InstanceType, b.InstanceType) }
	return slices.SortedFunc(maps.Values(byType), byName), nil
}

func newClient(settings aws.Config) *pricing.Client {
	retryer := retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = maxAttempts
		options.RateLimiter = ratelimit.None
	})
	return pricing.NewFromConfig(settings, func(options *pricing.Options) {
		options.Region = apiRegion
		options.Retryer = retryer
	})
}

// listProducts asks for plain Linux on shared hardware. AWS lists each type again for every other licence and tenancy.
func listProducts(ctx context.Context, client *pricing.Client, region string) ([]product, error) {
	pages := pricing.NewGetProductsPaginator(client, &pricing.GetProductsInput{
		ServiceCode: aws.String("AmazonEC2"),
		MaxResults:  aws.Int32(100),
		Filters: []types.Filter{
			filter("regionCode", region),
			filter("operatingSystem", "Linux"),
			filter("tenancy", "Shared"),
			filter("preInstalledSw", "NA"),
			filter("capacitystatus", "Used"),
			filter("operation", "RunInstances"),
		},
	})
	var products []product
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("the price book is unchanged, as AWS gave no prices; "+
				"this needs credentials with the right pricing:GetProducts: %w", err)
		}
		for _, item := range page.PriceList {
			var p product
			if err := json.Unmarshal([]byte(item), &p); err != nil {
				return nil, fmt.Errorf("reading AWS's price list: %w", err)
			}
			products = append(products, p)
		}
	}
	return products, nil
}

func filter(field, value string) types.Filter {
	return types.Filter{Type: types.FilterTypeTermMatch, Field: &field, Value: &value}
}
