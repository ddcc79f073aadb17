package statement

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

// Cents are hundredths of the currency.
type Cents int64

// Float is in whole units.
func (c Cents) Float() float64 { return float64(c) / 100 }

func (c Cents) String() string { return strconv.FormatFloat(c.Float(), 'f', 2, 64) }

// inCents drops the noise of floats, which would take 1.005 for a little less and round it down.
func inCents(amount float64) float64 { return math.Round(amount*1e8) / 1e6 }

// apportion rounds a payer's amounts so that they add up to their true sum, rounded. Each is first rounded by itself.
// Any cent that is then missing, or too many, goes to those that lost or gained most. So none is off by a whole cent.
//
// It stops at the payer: a bill must not depend on who else is in the statement.
func apportion(amounts []float64) []Cents {
	var sum floatsum.Sum
	rounded := make([]Cents, len(amounts))
	lost := make([]float64, len(amounts))
	order := make([]int, len(amounts))
	var missing Cents
	for i, amount := range amounts {
		sum.Add(amount)
		rounded[i] = Cents(math.Round(inCents(amount)))
		lost[i] = inCents(amount) - float64(rounded[i])
		order[i] = i
		missing -= rounded[i]
	}
	missing += Cents(math.Round(inCents(sum.Value())))

	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lost[b], lost[a]) })
	step := Cents(1)
	if missing < 0 {
		slices.Reverse(order)
		step = -1
	}
	for _, i := range order[:missing/step] {
		rounded[i] += step
	}
	return rounded
}
