package shuffle

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestRepeatedRecordsComeBackInTheirOrder(t *testing.T) {
	var smaller int
	eachSeed(t, 100, func(t *testing.T, r *rand.Rand) {
		config, nextKey := randomConfig(t, r), randomKeys(r)
		config.Partitions = 1
		var segments [][]byte
		var want []pair
		var stored, plain int64
		for range pick(r, 1, 3) {
			var pairs []pair
			for range pick(r, 1, 2, 6) {
				value, copies := pick(r, "", "1", "1", "2", strings.Repeat("v", maxRepeatedValue+r.IntN(2))), pick(r, 1, 4, 9)
				keys := []string{nextKey() + strings.Repeat("k", pick(r, 0, 0, 0, 0, longBatchBytes, blockSize))}
				for range pick(r, 0, 5, 150) {
					keys = append(keys, nextKey())
				}
				for range copies * len(keys) {
					pairs = append(pairs, pair{pick(r, keys...), value})
					plain += int64(len(pairs[len(pairs)-1].key) + len(value))
				}
			}
			file, summary := writeFile(t, config, pairs)
			if summary.Records != int64(len(pairs)) {
				t.Fatalf("the summary counts %d records of %d", summary.Records, len(pairs))
			}
			segments, want, stored = append(segments, segmentOf(t, file, 0)), append(want, pairs...), stored+summary.Size
		}
		wantPairs(t, mustRead(t, config, segments...), sortPairs(want))
		if stored < plain/2 {
			smaller++
		}
	})
	if smaller < 10 {
		t.Errorf("only %d seeds were much smaller for counting their repeats", smaller)
	}
}

func TestRepeatsAreCountedOnlyWhileThereAreEnough(t *testing.T) {
	for name, c := range map[string]struct {
		record    func(i int) (key, value int)
		records   int
		stillUsed bool
	}{
		"few keys":              {func(i int) (int, int) { return i % 1000, 1 }, 20_000, true},
		"a value to each file":  {func(i int) (int, int) { return i % 100, i / 1000 }, 20_000, true},
		"each key four times":   {func(i int) (int, int) { return i / 4, 1 }, 3 * earlyCheck, true},
		"each key twice":        {func(i int) (int, int) { return i / 2, 1 }, earlyCheck + 1000, false},
		"distinct keys":         {func(i int) (int, int) { return i, 1 }, 5000, false},
		"short runs of a value": {func(i int) (int, int) { return 1, i / 10 }, 11, false},
		"distinct values":       {func(i int) (int, int) { return 1, i }, 2, false},
	} {
		s := NewSorter(Config{Memory: 128 << 20})
		for i := range c.records {
			key, value := c.record(i)
			s.AddInt(strconv.AppendInt(nil, int64(key), 10), int64(value))
		}
		if used := s.repeats != nil; used != c.stillUsed {
			t.Errorf("%s: still in use is %v", name, used)
		} else if !used && len(s.buffer.memory) < 127<<20 {
			t.Errorf("%s: the buffer has only %d bytes", name, len(s.buffer.memory))
		}
		s.Close()
	}
}

func TestAReducerMayWriteToARepeatedValue(t *testing.T) {
	file, _ := writeFile(t, Config{Memory: 1 << 20}, []pair{{"k", "abc"}, {"k", "abc"}, {"k", "abc"}})
	var got []string
	config := Config{Repeated: func(key, _ []byte, saved int64) { got = append(got, fmt.Sprint(string(key), saved)) }}
	s, err := Merge(config, 1, opener(segmentOf(t, file, 0)))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for s.Next() {
		got = append(got, string(s.Value()))
		clear(s.Value())
	}
	if want := "[k12 abc abc abc]"; fmt.Sprint(got) != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
