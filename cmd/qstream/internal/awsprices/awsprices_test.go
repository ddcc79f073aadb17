package awsprices

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// item has the shape of an item of GetProducts. All products and prices here are made up.
func item(instanceType, market, onDemand string, reserved ...string) string {
	for i := range reserved {
		reserved[i] = fmt.Sprintf(`"%d":%s`, i, reserved[i])
	}
	return fmt.Sprintf(`{
		"product": {"attributes": {"instanceType": %q, "marketoption": %q}},
		"terms": {"OnDemand": {"0": %s}, "Reserved": {%s}}
	}`, instanceType, market, offer(onDemand, "", "", ""), strings.Join(reserved, ","))
}

func offer(hourly, length, class, purchase string) string {
	return fmt.Sprintf(`{
		"termAttributes": {"LeaseContractLength": %q, "OfferingClass": %q, "PurchaseOption": %q},
		"priceDimensions": {
			"fee":   {"unit": "Quantity", "pricePerUnit": {"USD": "500"}},
			"usage": {"unit": "Hrs", "pricePerUnit": {"USD": %q}}
		}
	}`, length, class, purchase, hourly)
}

// standIn points the SDK at a loopback server, which has these pages for the region eu-test-1, and refuses a nil one.
func standIn(t *testing.T, pages ...[]string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			NextToken int `json:",string"`
			Filters   []struct{ Field, Value string }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		filters := fmt.Sprint(request.Filters)
		testenv.Contains(t, filters, "{operatingSystem Linux}", "{tenancy Shared}", "{preInstalledSw NA}")
		testenv.Contains(t, r.Header.Get("Authorization"), "/us-east-1/pricing/")

		answer := map[string]any{}
		switch page := request.NextToken; {
		case !strings.Contains(filters, "{regionCode eu-test-1}"):
		case pages[page] == nil:
			w.WriteHeader(http.StatusBadRequest)
			answer["__type"] = "AccessDeniedException"
		default:
			answer["PriceList"] = pages[page]
			if page+1 < len(pages) {
				answer["NextToken"] = strconv.Itoa(page + 1)
			}
		}
		if err := json.NewEncoder(w).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)

	// None of the developer's own settings may lead the SDK elsewhere.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
}

func TestEveryPageIsReadAndOnlyHourlyInstancesAreKept(t *testing.T) {
	standIn(t, []string{
		item("z1.large", "OnDemand", "0.2500000000", offer("0.15", "1yr", "standard", "No Upfront")),
		item("z1.large", "CapacityBlock", "9"),
		item("free.tier", "OnDemand", "0.0"),
	}, []string{
		item("", "OnDemand", "1"),
		item("a1.small", "", "0.04",
			offer("0.01", "3yr", "standard", "No Upfront"),
			offer("0.02", "1yr", "convertible", "No Upfront"),
			offer("0.03", "1yr", "standard", "Partial Upfront")),
	})
	prices, err := Fetch(t.Context(), "eu-test-1")
	testenv.Must(t, err)
	testenv.Equal(t, "prices", prices, []tariff.Price{
		{InstanceType: "a1.small", Region: "eu-test-1", OnDemand: 0.04},
		{InstanceType: "z1.large", Region: "eu-test-1", OnDemand: 0.25, Reserved: 0.15},
	})
}

func TestTheRegionIsTheOneGivenOrElseTheSDKs(t *testing.T) {
	standIn(t, []string{item("a1.small", "OnDemand", "0.04")})
	_, err := Fetch(t.Context(), "")
	testenv.Equal(t, "having none is wrong usage", errors.Is(err, config.ErrInvalid), true)

	t.Setenv("AWS_REGION", "eu-test-1")
	prices, err := Fetch(t.Context(), "")
	testenv.Must(t, err)
	testenv.Equal(t, "region", prices[0].Region, "eu-test-1")

	_, err = Fetch(t.Context(), "nowhere")
	testenv.Contains(t, fmt.Sprint(err), `AWS lists no prices for region "nowhere"`)
}

func TestAFailedPageGivesNoPricesAtAll(t *testing.T) {
	for want, secondPage := range map[string][]string{
		"the right pricing:GetProducts": nil,
		"reading AWS's price list":      {"{cut short"},
	} {
		standIn(t, []string{item("a1.small", "OnDemand", "0.04")}, secondPage)
		prices, err := Fetch(t.Context(), "eu-test-1")
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Equal(t, "prices", prices, nil)
	}
}
