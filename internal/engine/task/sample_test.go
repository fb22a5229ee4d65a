package task

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPartitionCountsTheBoundsNotAboveAKey(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		shared := bytes.Repeat([]byte{1}, r.IntN(12))
		randomKey := func() []byte {
			key := slices.Clone(shared[:len(shared)-r.IntN(1+len(shared))*(r.IntN(8)/7)])
			for range r.IntN(12) {
				key = append(key, []byte{0, 0, 0, 1, 0xff}[r.IntN(5)])
			}
			return key
		}
		sorted := make([][]byte, r.IntN(20))
		for i := range sorted {
			sorted[i] = randomKey()
		}
		slices.SortFunc(sorted, bytes.Compare)
		b := newBounds(sorted)
		for _, key := range append(slices.Clone(sorted), nil, randomKey(), randomKey(), randomKey()) {
			want := 0
			for want < len(sorted) && bytes.Compare(sorted[want], key) <= 0 {
				want++
			}
			if got := b.partition(key); got != want {
				t.Fatalf("%q among %q: got part %d, want %d", key, sorted, got, want)
			}
		}
	}
}

// The keys come in order, so a sample that favoured the first or the last would make uneven parts.
func TestAHotKeyLeavesTheOtherPartsEven(t *testing.T) {
	const cold, partitions = 50_000, 8
	for _, hot := range []int{-1, 0, cold / 3, cold - 1} {
		sample := newReservoir(partitions, 64<<20)
		key := func(i int) []byte { return fmt.Appendf(nil, "%06d", i) }
		for i := range cold {
			sample.offer(key(i))
			for n, k := 0, key(i); i == hot && n < 4*cold; n++ {
				sample.offer(k)
			}
		}
		b := newBounds(chooseBounds(sample.kept, partitions))
		sizes := make([]int, partitions)
		for i := range cold {
			sizes[b.partition(key(i))]++
		}
		if slices.Min(sizes) == 0 || slices.Max(sizes) > cold/partitions*3/2 {
			t.Errorf("with the hot key %d, the parts hold %v keys", hot, sizes)
		}
	}
}

func TestFewKeysGetAPartEach(t *testing.T) {
	const partitions = 5
	for distinct := range partitions + 1 {
		var keys [][]byte
		for i := range distinct {
			keys = append(keys, slices.Repeat([][]byte{{byte(i)}}, 1+i*i*10)...)
		}
		chosen := chooseBounds(keys, partitions)
		used, b := map[int]bool{}, newBounds(chosen)
		for _, key := range keys {
			used[b.partition(key)] = true
		}
		if len(chosen) != partitions-1 || len(used) != distinct {
			t.Errorf("%d keys gave the bounds %q", distinct, chosen)
		}
	}
}
