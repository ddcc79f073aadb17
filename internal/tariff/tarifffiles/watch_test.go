package tarifffiles

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/kafka/kafkatest"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

const (
	bookHeader = "instance_type,usd_per_hour,effective_from\n"
	withBook   = "prices: prices.csv\n"
)

// watchedBook is a price book in which type a costs 1 at first. It needs synctest, whose sleeps take no time.
type watchedBook struct {
	t        *testing.T
	dir      string
	watcher  *Watcher
	logged   kafkatest.Log
	isBroken atomic.Bool
}

func watchBook(t *testing.T) *watchedBook {
	b := &watchedBook{t: t, dir: t.TempDir()}
	b.write("a,1,\n")
	cfg, err := config.Load(b.file("qstream.yaml", withBook))
	testenv.Must(t, err)
	b.watcher, err = NewWatcher(cfg)
	testenv.Must(t, err)
	go b.watcher.Watch(t.Context(), b.logged.Logger(), func(problem error) { b.isBroken.Store(problem != nil) })
	time.Sleep(time.Millisecond) // so that the test's steps fall between the polls
	return b
}

func (b *watchedBook) file(name, text string) string {
	return testenv.Write(b.t, filepath.Join(b.dir, name), text)
}

func (b *watchedBook) write(rows string) { b.file("prices.csv", bookHeader+rows) }

func (b *watchedBook) checkAfter(wait time.Duration, wantPrice float64, wantBroken bool) {
	b.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	price, _ := b.watcher.Tariff().Book.At("a", time.Now())
	testenv.Equal(b.t, "the price", price.OnDemand, wantPrice)
	testenv.Equal(b.t, "broken", b.isBroken.Load(), wantBroken)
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
		testenv.Equal(t, "errors at first", book.logged.Count("is broken"), 1)
		book.checkAfter(2*time.Minute, 1, true)
		testenv.Equal(t, "errors after five minutes", book.logged.Count("is broken"), 2)

		book.write("a,3,\n")
		book.checkAfter(time.Second, 3, false)
		testenv.Must(t, os.Remove(filepath.Join(book.dir, "prices.csv")))
		book.checkAfter(time.Second, 3, true)
	})
}

func TestRatesFactorsAndLabelsArePickedUpToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := watchBook(t)
		book.file("qstream.yaml", withBook+`
costs: {exclusive: requested, rates: [{core_hour: 2}], factors: [{department: art, factor: 0.5}]}
labels: {department: {from: user, file: people.csv}}`)
		book.checkAfter(time.Second, 1, true) // the sheet is yet to come
		testenv.Equal(t, "rates without it", len(book.watcher.Tariff().Rates), 0)

		ada := &job.Run{Description: job.Description{Attrs: job.Attrs{{Key: "user", Value: "ada"}}}}
		for _, department := range []string{"art", "physics"} {
			book.file("people.csv", "user,department\nada,"+department+"\n")
			book.checkAfter(time.Second, 1, false)
			testenv.Equal(t, "the label", book.watcher.Tariff().LabelsOf(ada).Get("department"), department)
		}
		inForce := book.watcher.Tariff()
		testenv.Equal(t, "the rate", inForce.Rates[0].CoreHour, 2)
		testenv.Equal(t, "the factor", inForce.Factors[0].Factor, 0.5)
		testenv.Equal(t, "what needs a restart", inForce.Exclusive, job.ExclusiveHeld)
	})
}

func TestABrokenConfigurationKeepsItsRatesAndLetsTheBookChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := watchBook(t)
		book.file("qstream.yaml", withBook+"costs: {rates: [{core_hour: 2}]}")
		book.checkAfter(time.Second, 1, false)
		book.file("qstream.yaml", withBook+"costs: {rates: [{core_hour: two}]}")
		book.checkAfter(time.Second, 1, true)
		book.write("a,3,\n")
		book.checkAfter(time.Second, 3, true)
		testenv.Equal(t, "the rate", book.watcher.Tariff().Rates[0].CoreHour, 2)
	})
}

func TestAPriceBookThatIsBrokenAtTheStartIsAnError(t *testing.T) {
	cfg := config.Default()
	cfg.Prices = config.Path(testenv.Write(t, filepath.Join(t.TempDir(), "prices.csv"), bookHeader+"a,dear,\n"))
	_, err := NewWatcher(cfg)
	testenv.Contains(t, fmt.Sprint(err), "prices.csv", "dear")
}
