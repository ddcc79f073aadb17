package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/awsprices"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff/pricebook"
)

func pricesCommand() *cobra.Command {
	var region string
	fetch := &cobra.Command{
		Use:   "fetch",
		Short: "Add AWS's list prices for EC2 to the price book",
		Long: `Add AWS's list prices for EC2 to the price book.

It adds a row only for a price that is new or has changed, and a changed one holds from
now. No row is removed, and a price that you have typed or edited stays in force, so it
suits a daily timer. It needs the right pricing:GetProducts.`,
		Example: "  qstream prices fetch --region us-east-1 --prices prices.csv",
		Args:    cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, _ *slog.Logger, _ []string) error {
			return fetchPrices(cmd.Context(), cfg, region, stoppableOutput(cmd))
		}),
	}
	fetch.Flags().StringVar(&region, "region", "",
		"the AWS `region` whose prices are wanted (default: costs.region, else AWS_REGION)")
	cmd := parentCommand("prices", "Keep the price book")
	cmd.Example = fetch.Example
	cmd.AddCommand(fetch)
	return cmd
}

func fetchPrices(ctx context.Context, cfg *config.Config, region string, stdout io.Writer) error {
	path := string(cfg.Prices)
	if path == "" {
		return config.Invalid("name the price book with --prices FILE; it is created if need be")
	}
	configuredRegion := cfg.Costs.Region
	prices, err := awsprices.Fetch(ctx, cmp.Or(region, configuredRegion))
	if err != nil {
		return err
	}
	changes, err := pricebook.Extend(path, configuredRegion, prices, time.Now())
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s: %d new, %d changed and %d unchanged prices for %s.\n",
		path, changes.Added, changes.Changed, changes.Unchanged, prices[0].Region)
	if len(changes.Kept) > 0 {
		const format = "Your own prices stay in force for %s.\n" +
			"To have one follow the list, copy its row's prices into " +
			"list_usd_per_hour and list_reserved_usd_per_hour.\n"
		fmt.Fprintf(stdout, format, strings.Join(changes.Kept, ", "))
	}
	return nil
}
