package shuffle

import (
	"io"
	"strconv"
	"testing"
)

// The early check must stop what cannot help, and spare what helps only once keys come round again.
func TestTheEarlyCheck(t *testing.T) {
	const records = 3 * earlyCheck
	for name, c := range map[string]struct {
		key       func(i int64) int64
		calls     int
		stillUsed bool
	}{
		"distinct":      {func(i int64) int64 { return i }, 1, false},
		"slow to recur": {func(i int64) int64 { return (i - i/20) % earlyCheck }, 2, true},
	} {
		var calls int
		first := func(sorted *Stream, emit func(k, v []byte)) error {
			calls++
			for last := ""; sorted.Next(); last = string(sorted.Key()) {
				if string(sorted.Key()) != last {
					emit(sorted.Key(), sorted.Value())
				}
			}
			return nil
		}
		for _, config := range []Config{{Combine: first}, {Fold: Fold{Int: IntSum}}} {
			config.Partitions, config.Memory = 5, 128<<20
			s, key := NewSorter(config), []byte(nil)
			for i := range int64(records) {
				key = strconv.AppendInt(key[:0], c.key(i), 10)
				s.AddInt(key, 1)
			}
			if used := s.combiner != nil || s.batching; used != c.stillUsed {
				t.Errorf("%s, fold %d: still in use is %v", name, config.Fold.Int, used)
			}
			if summary, err := s.Finish(io.Discard); err != nil || (summary.Records < records) != c.stillUsed {
				t.Errorf("%s, fold %d: %+v, %v", name, config.Fold.Int, summary, err)
			}
		}
		if calls != c.calls {
			t.Errorf("%s: the combiner ran %d times, want %d", name, calls, c.calls)
		}
	}
}
