package culprit

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSiftReadsLittleMoreThanTheInput(t *testing.T) {
	const records, window = 1 << 20, 1 << 10
	for name, c := range map[string]struct{ readAhead, mostPasses int64 }{
		"code that dies at once":      {window / 2, 11},
		"code that fails at its end":  {records, 90},
		"code that reads well beyond": {4 * window, 13},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var bad, found []int64
		for range 10 {
			bad = append(bad, random.Int64N(records))
		}
		slices.Sort(bad)
		var read int64
		s := Sifter{Window: window}
		s.Run = func(from, to int64) (bool, int64) {
			i, _ := slices.BinarySearch(bad, from)
			failed := i < len(bad) && bad[i] < to
			if failed {
				to = min(bad[i]+c.readAhead, to)
			}
			read += to - from
			return failed, to
		}
		s.Found = func(record int64) bool {
			found = append(found, record)
			return true
		}
		_, reached := s.Run(0, records)
		if verdict := s.Sift(0, records, reached); verdict != Found || !slices.Equal(found, bad) {
			t.Errorf("%s: %s %v, want %v", name, verdict, found, bad)
		}
		if tenths := 10 * read / records; tenths > c.mostPasses {
			t.Errorf("%s: read %d tenths of the input, want at most %d", name, tenths, c.mostPasses)
		}
	}
}
