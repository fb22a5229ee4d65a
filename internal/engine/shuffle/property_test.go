package shuffle

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomText(r *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

// randomKeys returns a source of keys in one of the shapes that trouble sorts and tables.
func randomKeys(r *rand.Rand) func() string {
	n, distinct, common := 0, pick(r, 3, 100, 5000), strings.Repeat("p", pick(r, 0, 6, 7, 13, 15, 40, maxSkip+9))
	return pick(r,
		func() string { return randomText(r, "\x00\xff", r.IntN(20)) },
		func() string { return common + randomText(r, "abcdefghijklmnopqrstuvwxyz", r.IntN(12)) },
		func() string { return common + strconv.Itoa(r.IntN(distinct)) },
		func() string { return strconv.Itoa(r.IntN(3)) + common + strconv.Itoa(r.IntN(distinct)) + common },
		func() string { return common },
		func() string { return strings.Repeat("\x00", r.IntN(400)) },
		func() string { n++; return fmt.Sprintf("%s%06d", common, n) },
		func() string { n++; return fmt.Sprintf("%s%06d", common, 999999-n) },
		func() string { return pick(r, "hot", "hot", "hot", common+strconv.Itoa(r.Int())) },
		func() string { n++; return common + strconv.Itoa(max(n, 700)) },
	)
}

func randomConfig(t *testing.T, r *rand.Rand) Config {
	return Config{
		Partitions: pick(r, 1, 2, 7),
		Memory:     pick[int64](r, 0, 3000, 20_001, 200_000, 4<<20),
		Scratch:    t.TempDir(),
	}
}

func eachSeed(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func TestShuffleIsAStableSort(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, r *rand.Rand) {
		config, nextKey := randomConfig(t, r), randomKeys(r)
		partitionOf := func(key []byte) int { return HashPartition(key, config.Partitions) }
		if r.IntN(3) == 0 {
			partitionOf = func(key []byte) int { return len(key) % config.Partitions }
			config.Partition = partitionOf
		}
		normal := func(pairs []pair) []pair { return pairs }
		if r.IntN(3) == 0 {
			config.Fold.Bytes, normal = concatenate, concatenated
		}
		if r.IntN(3) == 0 {
			config.Combine, normal = concatenateBackwards, concatenated
		}

		var files [][]byte
		want := make([][]pair, config.Partitions)
		for range pick(r, 1, 2, 5) {
			pairs := make([]pair, pick(r, 0, 1, 30, 1000, 2500))
			for i := range pairs {
				p := pair{nextKey(), pick(r, "", fmt.Sprint(r.Uint32(), ","))}
				switch r.IntN(2000) {
				case 0:
					p.key += strings.Repeat("k", pick(r, 128, blockSize, 300_000))
				case 1:
					p.value += strings.Repeat("v", pick(r, 128, blockSize-30, 300_000))
				}
				partition := partitionOf([]byte(p.key))
				pairs[i], want[partition] = p, append(want[partition], p)
			}
			file, _ := writeFile(t, config, pairs)
			if again, _ := writeFile(t, config, pairs); !bytes.Equal(file, again) {
				t.Fatal("the same records gave another file")
			}
			files = append(files, file)
		}
		for partition := range want {
			var segments [][]byte
			for _, file := range files {
				segments = append(segments, segmentOf(t, file, partition))
			}
			wantPairs(t, normal(mustRead(t, config, segments...)), normal(sortPairs(want[partition])))
		}
	})
}

func TestIntegersFoldExactly(t *testing.T) {
	eachSeed(t, 80, func(t *testing.T, r *rand.Rand) {
		config, nextKey := randomConfig(t, r), randomKeys(r)
		config.Fold = Fold{Int: pick(r, IntSum, IntSum, IntMin, IntMax), Bytes: pick(r, nil, concatenate)}
		fold := func(into map[string]*big.Int, key string, n int64) {
			switch acc, x := into[key], big.NewInt(n); {
			case acc == nil, config.Fold.Int == IntMin && x.Cmp(acc) < 0, config.Fold.Int == IntMax && x.Cmp(acc) > 0:
				into[key] = x
			case config.Fold.Int == IntSum:
				acc.Add(acc, x)
			}
		}
		want, got := map[string]*big.Int{}, map[string]*big.Int{}
		var wantText, gotText []pair
		s := NewSorter(config)
		for range pick(r, 1, 300, 6000) {
			key, n := nextKey(), pick(r, 1, -1, 0, r.Int64(), -r.Int64(), math.MaxInt64, math.MinInt64)
			if r.IntN(1000) == 0 {
				key += strings.Repeat("k", pick(r, longBatchBytes/2, longBatchBytes))
			}
			if r.IntN(10) == 0 {
				wantText = append(wantText, pair{key, fmt.Sprint("x", n)})
				s.Add([]byte(key), fmt.Append(nil, "x", n))
				continue
			}
			fold(want, key, n)
			s.AddInt([]byte(key + "ignored")[:len(key)], n)
		}
		file, _ := finish(t, s)
		for partition := range config.Partitions {
			for _, p := range mustRead(t, config, segmentOf(t, file, partition)) {
				if n, err := strconv.ParseInt(p.value, 10, 64); err == nil {
					fold(got, p.key, n)
				} else {
					gotText = append(gotText, p)
				}
			}
		}
		wantPairs(t, concatenated(sortPairs(gotText)), concatenated(sortPairs(wantText)))
		if len(got) != len(want) {
			t.Fatalf("got %d keys, want %d", len(got), len(want))
		}
		for key, n := range want {
			if got[key] == nil || got[key].Cmp(n) != 0 {
				t.Fatalf("%q folds to %v, want %v", key, got[key], n)
			}
		}
	})
}
