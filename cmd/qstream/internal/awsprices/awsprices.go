// Package awsprices fetches EC2's list prices from the AWS Price List API.
package awsprices

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

// The API answers for all regions from a few of them.
const apiRegion = "us-east-1"

// Fetch returns the price of each Linux instance type in a region, by name. Without a region it takes the SDK's.
func Fetch(ctx context.Context, region string) ([]tariff.Price, error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, config.Invalid("reading the AWS configuration: %w", err)
	}
	if region = cmp.Or(region, settings.Region); region == "" {
		return nil, config.Invalid("whose prices? Give --region, or set costs.region or AWS_REGION")
	}
	client := pricing.NewFromConfig(settings, func(o *pricing.Options) {
		o.Region = apiRegion
		// The API throttles readily, and nobody waits for a daily timer.
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.RateLimiter = 8, ratelimit.None })
	})
	request := &pricing.GetProductsInput{ServiceCode: aws.String("AmazonEC2"), MaxResults: aws.Int32(100)}
	for _, filter := range [][2]string{
		{"regionCode", region}, {"operatingSystem", "Linux"}, {"tenancy", "Shared"},
		{"preInstalledSw", "NA"}, {"capacitystatus", "Used"}, {"operation", "RunInstances"},
	} {
		request.Filters = append(request.Filters, types.Filter{Type: types.FilterTypeTermMatch, Field: &filter[0], Value: &filter[1]})
	}

	prices := map[string]tariff.Price{}
	for pages := pricing.NewGetProductsPaginator(client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("the price book is unchanged, as AWS gave no prices; this needs credentials with the right pricing:GetProducts: %w", err)
		}
		for _, item := range page.PriceList {
			var p product
			if err := json.Unmarshal([]byte(item), &p); err != nil {
				return nil, fmt.Errorf("reading AWS's price list: %w", err)
			}
			if price := p.price(region); price.InstanceType != "" && price.OnDemand > 0 {
				prices[price.InstanceType] = price
			}
		}
	}
	if len(prices) == 0 {
		return nil, fmt.Errorf("AWS lists no prices for region %q; give a code such as us-east-1", region)
	}
	return slices.SortedFunc(maps.Values(prices), func(a, b tariff.Price) int { return cmp.Compare(a.InstanceType, b.InstanceType) }), nil
}

type product struct {
	Product struct {
		Attributes struct{ InstanceType, MarketOption string }
	}
	Terms struct{ OnDemand, Reserved map[string]term }
}

type term struct {
	TermAttributes  struct{ LeaseContractLength, OfferingClass, PurchaseOption string }
	PriceDimensions map[string]struct {
		Unit         string
		PricePerUnit struct{ USD string }
	}
}

func (p *product) price(region string) tariff.Price {
	attributes := p.Product.Attributes
	price := tariff.Price{InstanceType: attributes.InstanceType, Region: region}
	if cmp.Or(attributes.MarketOption, "OnDemand") != "OnDemand" {
		return price // a capacity block
	}
	for _, t := range p.Terms.OnDemand {
		price.OnDemand = t.hourly()
	}
	for _, t := range p.Terms.Reserved {
		if a := t.TermAttributes; a.LeaseContractLength == "1yr" && a.OfferingClass == "standard" && a.PurchaseOption == "No Upfront" {
			price.Reserved = t.hourly()
		}
	}
	return price
}

func (t *term) hourly() float64 {
	for _, dimension := range t.PriceDimensions {
		if usd, err := strconv.ParseFloat(dimension.PricePerUnit.USD, 64); err == nil && dimension.Unit == "Hrs" {
			return usd
		}
	}
	return 0
}
