package acceptance_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// product has the shape of an item of AWS's GetProducts.
func product(instanceType, market, usd string) string {
	offer := func(unit, usd, length, purchase string) string {
		return fmt.Sprintf(`{
			"priceDimensions":{"d":{"unit":%q,"pricePerUnit":{"USD":%q}}},
			"termAttributes":{"LeaseContractLength":%q,"OfferingClass":"standard","PurchaseOption":%q}
		}`, unit, usd, length, purchase)
	}
	onDemand := offer("Hrs", usd, "", "")
	threeYears := offer("Hrs", "0.01", "3yr", "No Upfront")
	oneYear := offer("Hrs", "0.0600000000", "1yr", "No Upfront")
	upfront := offer("Quantity", "500", "1yr", "All Upfront")
	return fmt.Sprintf(`{
		"product":{"attributes":{"instanceType":%q,"marketoption":%q}},
		"terms":{"OnDemand":{"a":%s},"Reserved":{"b":%s,"c":%s,"d":%s}}
	}`, instanceType, market, onDemand, threeYears, oneYear, upfront)
}

func TestFetchingPrices(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	var largePrice atomic.Value
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		testenv.Contains(t, string(request), `"Field":"regionCode"`, `"Value":"eu-west-1"`, `"Value":"Linux"`)
		large := product("m5.large", "OnDemand", largePrice.Load().(string))
		page := map[string]any{"NextToken": "second", "PriceList": []string{large}}
		if strings.Contains(string(request), "second") {
			page = map[string]any{"PriceList": []string{
				product("m5.xlarge", "OnDemand", "0.1920000000"),
				product("m5.xlarge", "CapacityBlock", "9"),
				product("free.tier", "OnDemand", "0.0"),
			}}
		}
		if requests.Add(1) == 2 {
			w.WriteHeader(http.StatusBadRequest)
			page = map[string]any{"__type": "ThrottlingException"}
		}
		_ = json.NewEncoder(w).Encode(page)
	}))
	defer aws.Close()
	s := newSite(t)
	s.variables["AWS_ENDPOINT_URL"] = aws.URL
	book := filepath.Join(s.dir, "prices.csv")
	for _, day := range []struct{ price, summary string }{
		{"0.0960000000", "2 new, 0 changed"},
		{"0.096", "0 new, 0 changed"},
		{"0.09", "0 new, 1 changed"},
	} {
		largePrice.Store(day.price)
		testenv.Contains(t, s.run("prices", "fetch", "--region", "eu-west-1", "--prices", book), day.summary)
	}
	testenv.Contains(t, testenv.Read(t, book),
		"instance_type,usd_per_hour,reserved_usd_per_hour,region,effective_from,"+
			`list_usd_per_hour,list_reserved_usd_per_hour
m5.large,0.096,0.06,eu-west-1,,0.096,0.06
m5.xlarge,0.192,0.06,eu-west-1,,0.192,0.06
m5.large,0.09,0.06,eu-west-1,2`)
}
