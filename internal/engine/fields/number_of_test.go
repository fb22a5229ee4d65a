package fields

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// checkSameAsParsed compares n with what ParseNumber makes of text, as a value, a key and text.
func checkSameAsParsed(t *testing.T, n Number, text string) {
	t.Helper()
	want, err := ParseNumber([]byte(text))
	if err != nil || n.Compare(want) != 0 || string(n.AppendKey(nil)) != string(want.AppendKey(nil)) {
		t.Fatalf("%+v is not %s (%v)", n, text, err)
	}
	if written := string(n.Append(nil)); value(written).Cmp(value(text)) != 0 {
		t.Fatalf("%s is written as %s", text, written)
	}
}

func TestNumberOf(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		for _, unscaled := range []int64{0, math.MinInt64, math.MaxInt64, int64(r.Uint64()) >> r.IntN(64)} {
			scale, exponent := r.IntN(45)-5, r.IntN(40)-20
			checkSameAsParsed(t, NumberOf(unscaled, scale), fmt.Sprintf("%de%d", unscaled, -scale))
			checkSameAsParsed(t, NumberOf(unscaled, scale).WithExponent(exponent), fmt.Sprintf("%de%d", unscaled, exponent-scale))
		}
	}
}

func TestNumberOfFloatIsItsShortestDecimal(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	floats := []float64{0, math.Copysign(0, -1), 0.1, -3, 1e23, math.MaxFloat64, math.SmallestNonzeroFloat64}
	for range 1000 {
		floats = append(floats, math.Float64frombits(r.Uint64()), r.NormFloat64()*1e3)
	}
	for _, f := range floats {
		for bits, f := range map[int]float64{64: f, 32: float64(float32(f))} {
			if !math.IsNaN(f) && !math.IsInf(f, 0) {
				checkSameAsParsed(t, NumberOfFloat(f, bits), strconv.FormatFloat(f, 'e', -1, bits))
			}
		}
	}
}
