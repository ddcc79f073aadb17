package floatsum

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestASumIsTheTrueOneInAnyOrderAndAnyParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	terms := make([]float64, 10_000)
	exact := new(big.Float).SetPrec(400)
	for i := range terms {
		terms[i] = (random.Float64() - 0.2) * float64(int(1)<<random.IntN(30))
		exact.Add(exact, big.NewFloat(terms[i]))
	}
	want, _ := exact.Float64()
	for range 10 {
		random.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		var parts [2]Sum
		for i, term := range terms {
			parts[i%2].Add(term)
		}
		parts[0].Merge(parts[1])
		testenv.Equal(t, "the sum", parts[0].Value(), want)
	}
}
