package fold_test

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

// The first kinds of number have no exponent.
const plainKinds = 4

// randomNumber returns a number's text and exact value. Higher kinds are wilder.
func randomNumber(r *rand.Rand, kinds int) (string, *big.Rat) {
	var text string
	switch r.IntN(kinds) {
	case 0:
		text = strconv.Itoa(r.IntN(20) - 10)
	case 1:
		text = strconv.FormatFloat(float64(r.IntN(41)-20)/2, 'f', r.IntN(4), 64)
	case 2:
		text = strconv.FormatInt(int64(r.Uint64()), 10)
	case 3:
		text = fmt.Sprintf("%d%d.%d", int64(r.Uint64()), r.IntN(1000), r.Uint64())
	case 4:
		text = strconv.FormatFloat(math.Ldexp(r.Float64()-0.5, r.IntN(140)-70), 'e', -1, 64)
	default:
		text = strconv.FormatFloat(math.Ldexp(r.Float64()-0.5, r.IntN(2080)-1070), 'e', -1, 64)
	}
	exact, _ := new(big.Rat).SetString(text)
	return text, exact
}

// In the table, as a combiner or at the end: wherever values are folded, the bytes are the same and right.
func TestResultsAreExactHoweverValuesAreDivided(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		var input strings.Builder
		var least, greatest *big.Rat
		sum, kinds := new(big.Rat), 1+r.IntN(6)
		for range 1 + r.IntN(1<<r.IntN(10)) {
			text, exact := randomNumber(r, kinds)
			fmt.Fprintln(&input, text)
			sum.Add(sum, exact)
			if least == nil || exact.Cmp(least) < 0 {
				least = exact
			}
			if greatest == nil || exact.Cmp(greatest) > 0 {
				greatest = exact
			}
		}
		for i, reducer := range []mr.Reducer{mr.Sum, mr.Min, mr.Max} {
			want := []*big.Rat{sum, least, greatest}[i]
			hidden := func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error { return reducer(t, key, values) }
			got := reduce(t, mr.Step{Reduce: hidden}, input.String(), 0)
			exact, _ := new(big.Rat).SetString(got)
			nearest, _ := want.Float64()
			f, _ := exact.Float64()
			mayRound := i == 0 && kinds > plainKinds
			if f != nearest || !mayRound && exact.Cmp(want) != 0 {
				t.Fatalf("seed %d, reducer %d: got %s, want %v", seed, i, got, want)
			}
			for _, step := range []mr.Step{{Reduce: reducer}, {Combine: hidden, Reduce: reducer}} {
				if other := reduce(t, step, input.String(), input.Len()/(1+r.IntN(5))); other != got {
					t.Fatalf("seed %d, reducer %d: got %s when combined, and %s when not", seed, i, other, got)
				}
			}
		}
	}
}

func TestASumMayPassTheLargestFloatOnItsWay(t *testing.T) {
	input := strings.Repeat("1.7e308\n", 100) + "0.25\n" + strings.Repeat("-1.7e308\n", 100)
	if got := reduce(t, mr.Step{Reduce: mr.Sum}, input, 600); got != "0.25" {
		t.Errorf("got %s", got)
	}
}

func TestEveryDigitIsKept(t *testing.T) {
	for _, c := range []struct {
		reducer       mr.Reducer
		numbers, want string
	}{
		{mr.Sum, "0.10 0.20", "0.30"},
		{mr.Sum, "18446744073709551615 -18446744073709551614", "1"},
		{mr.Sum, "9223372036854775809 1", "9223372036854775810"},
		{mr.Sum, "9223372036854775807 3", "9223372036854775810"},
		{mr.Sum, "9007199254740993 0.5", "9007199254740993.5"},
		{mr.Sum, "1.5 +2 .500", "4.000"},
		{mr.Sum, "0.00000001 0.00000002", "0.00000003"},
		{mr.Max, "89014103211118510720 89014103211118510721 1", "89014103211118510721"},
		{mr.Min, "1798596426.368103002 1798596426.368103001", "1798596426.368103001"},
		{mr.Min, "-9223372036854775809 1", "-9223372036854775809"},
		{mr.Max, "0.10 +00.20", "0.20"},
		{mr.Max, "2 2.00 2.0 2.0000e0", "2.00"},
		{mr.Max, "1 1.00000000000000000000010e30", "1.0000000000000000000001e+30"},
		{mr.Min, "1 15e-9", "1.5e-08"},
		{mr.Max, "1 1.5e3", "1500"},

		// An exponent makes a sum a float, and a large float does not look exact.
		{mr.Sum, "1e-1 2e-1", "0.3"},
		{mr.Sum, "9007199254740993 1e3", "9007199254741993"},
		{mr.Sum, "9007199254740993 5e-1", "9.007199254740994e+15"},
		{mr.Sum, "9223372036854775809 1e0", "9.223372036854776e+18"},
	} {
		input := strings.ReplaceAll(c.numbers, " ", "\n")
		for _, splitSize := range []int{0, 1} {
			if got := reduce(t, mr.Step{Reduce: c.reducer}, input, splitSize); got != c.want {
				t.Errorf("%s: got %s, want %s", c.numbers, got, c.want)
			}
		}
	}
}

func reduce(t *testing.T, step mr.Step, input string, splitSize int) string {
	t.Helper()
	step.Map = func(t *mr.Task, rec mr.Record) error {
		t.Emit(nil, rec.Value)
		return nil
	}
	result, err := mrtest.Run(t.Context(), mr.Job{Name: "fold", Steps: []mr.Step{step}},
		mrtest.Config{Input: map[string]string{"in": input}, SplitSize: int64(splitSize), Memory: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(result.Output())
}
