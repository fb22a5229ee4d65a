package shuffle

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAssemblySumsAsThePortableCodeDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	numbers := []int64{0, 1, -1, 1000, math.MaxInt64, math.MinInt64, math.MaxInt64 / 2}
	// The keys are so few that they repeat, and many differ in only one field.
	randomSlot := func() slot {
		return slot{first: r.Uint64N(2) << 63, second: r.Uint64N(3), tag: intTag | r.Uint32N(2), n: numbers[r.IntN(len(numbers))]}
	}
	var hits, misses bool
	for range 2000 {
		shift := 26 + r.UintN(6)
		got := make([]slot, 1<<(32-shift))
		for range r.IntN(20) {
			s := randomSlot()
			got[s.hash()>>32>>shift] = s
		}
		want := slices.Clone(got)
		var b batches
		for i := range b.ring {
			b.ring[i] = randomSlot()
		}
		prefetchHomeSlots(got, shift, b.batchAt(0))
		twin := b

		gotMissed := prefetchAndSum(got, shift, b.batchAt(batchSize), b.batchAt(0))
		wantMissed := prefetchAndSumPortably(want, shift, twin.batchAt(batchSize), twin.batchAt(0))
		if gotMissed != wantMissed || !slices.Equal(got, want) || b != twin {
			t.Fatalf("missed %b and left %v with the hashes %v; want %b, %v and %v", gotMissed, got, b.hashes, wantMissed, want, twin.hashes)
		}
		hits, misses = hits || wantMissed != math.MaxUint64, misses || wantMissed != 0
	}
	if !hits || !misses {
		t.Error("the batches must have both hits and misses")
	}
}
