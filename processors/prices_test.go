package processors

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qstream-hpc/qstream/internal/health"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

// watchedBook is a price book in which type a costs 1 at first. It needs synctest, whose sleeps take no time.
type watchedBook struct {
	t       *testing.T
	prices  *prices
	logged  kafkatest.Log
	metrics *prometheus.Registry
	health  health.Registry
}

func watchBook(t *testing.T) *watchedBook {
	prices, err := loadPrices(SettingsOf(withBook(t, "a,1,\n")))
	testenv.Must(t, err)
	b := &watchedBook{t: t, prices: prices, metrics: prometheus.NewRegistry()}
	go prices.watch(t.Context(), b.logged.Logger(), b.metrics, &b.health)
	time.Sleep(time.Millisecond) // so that the test's steps fall between the polls
	return b
}

func (b *watchedBook) write(rows string) { testenv.Write(b.t, b.prices.path, bookHeader+rows) }

func (b *watchedBook) checkAfter(wait time.Duration, wantPrice float64, wantBroken bool) {
	b.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	price, _ := b.prices.tariff().Book.At("a", time.Now())
	testenv.Equal(b.t, "the price", price.OnDemand, wantPrice)
	testenv.Equal(b.t, "unhealthy", b.health.All()["prices"] != nil, wantBroken)
	testenv.Equal(b.t, "the gauge is 1", metric(b.t, b.metrics, "qstream_process_price_book_broken") == 1, wantBroken)
}

func TestAChangedPriceBookIsInForceWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := watchBook(t)
		book.checkAfter(time.Minute, 1, false)
		book.write("a,2.5,\n")
		book.checkAfter(time.Second, 2.5, false)
		book.checkAfter(10*time.Minute, 2.5, false)
		testenv.Equal(t, "reloads", book.logged.Count("reloaded the price book"), 1)
	})
}

func TestAPriceBookIsNotReadWhileItGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := watchBook(t)
		for _, rows := range []string{"a,2", "a,25", "a,250,\n"} {
			book.write(rows)
			book.checkAfter(500*time.Millisecond, 1, false)
		}
		book.checkAfter(500*time.Millisecond, 250, false)
	})
}

func TestABrokenPriceBookLeavesTheLastGoodOneAndIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := watchBook(t)
		book.write("a,dear,\n")
		book.checkAfter(4*time.Minute, 1, true)
		testenv.Equal(t, "errors at first", book.logged.Count("the price book is broken"), 1)
		book.checkAfter(2*time.Minute, 1, true)
		testenv.Equal(t, "errors after five minutes", book.logged.Count("the price book is broken"), 2)

		book.write("a,3,\n")
		book.checkAfter(time.Second, 3, false)
		testenv.Must(t, os.Remove(book.prices.path))
		book.checkAfter(time.Second, 3, true)
	})
}

func TestAPriceBookThatIsBrokenAtTheStartIsAnError(t *testing.T) {
	err := Run(t.Context(), Options{Settings: SettingsOf(withBook(t, "a,dear,\n"))})
	if err == nil {
		t.Fatal("the processor started")
	}
	testenv.Contains(t, err.Error(), "prices.csv", "dear")
}
