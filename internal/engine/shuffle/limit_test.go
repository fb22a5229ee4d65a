package shuffle

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
)

// countBatch is a combiner whose output shows where each of its batches ended, as a sum of floats can.
func countBatch(sorted *Stream, emit func(k, v []byte)) error {
	count := 0
	for sorted.Next() {
		count++
		if count%3 == 0 {
			emit(sorted.Key(), []byte(strconv.Itoa(count)))
		}
	}
	return nil
}

func TestALimitLeavesNoTraceInTheFile(t *testing.T) {
	spilledMore := 0
	eachSeed(t, 40, func(t *testing.T, r *rand.Rand) {
		config := Config{Partitions: pick(r, 1, 7), Memory: pick[int64](r, 20_001, 200_000), Scratch: t.TempDir()}
		if r.IntN(2) == 0 {
			config.Fold.Bytes = func(_, acc, _ []byte) ([]byte, error) { return acc, nil }
		}
		if r.IntN(2) == 0 {
			config.Combine = countBatch
		}
		nextKey := randomKeys(r)
		pairs := make([]pair, 5000)
		for i := range pairs {
			pairs[i] = pair{nextKey(), "1"}
		}
		want, unlimited := writeFile(t, config, pairs)
		for _, percent := range []int64{5, 50, 90} {
			config.Limit = config.Memory * percent / 100
			got, limited := writeFile(t, config, pairs)
			if !bytes.Equal(got, want) || limited.Digest != unlimited.Digest {
				t.Errorf("the file differs with %d%% of the memory", percent)
			}
			if limited.Spills > unlimited.Spills {
				spilledMore++
			}
		}
	})
	if spilledMore == 0 {
		t.Error("no limit made the sorter spill")
	}
}
