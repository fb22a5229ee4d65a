package mr_test

import (
	"fmt"
	"iter"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

func drainValues(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
	values(*t.State.(*func([]byte) bool))
	t.Emit(key, nil)
	return nil
}

func TestNoAllocationPerRecord(t *testing.T) {
	const records = 100_000
	var text strings.Builder
	for i := range records {
		fmt.Fprintf(&text, "key%d %d\n", i/2, i)
	}
	countWords := func(t *mr.Task, rec mr.Record) error {
		for word := range mr.Words(rec.Value) {
			t.EmitInt(word, 1)
		}
		return nil
	}
	drain := func(t *mr.Task) error {
		t.State = new(func([]byte) bool { return true })
		return nil
	}
	for name, step := range map[string]mr.Step{
		"words":        {Map: countWords, Reduce: mr.Sum},
		"map only":     {Map: cutAtSpace, MapOnly: true},
		"own reducer":  {Map: cutAtSpace, Setup: drain, Reduce: drainValues},
		"own combiner": {Map: cutAtSpace, Combine: wrappedSum, Reduce: mr.Sum},
		"value order":  {Map: cutAtSpace, OrderValues: byLength, Partition: firstPart, Reduce: mr.First},
		"fields":       {Map: cutAtSpace, Fields: &mr.Fields{Key: "1r", ThenBy: "2n"}},
		"counters": {MapOnly: true, Map: func(t *mr.Task, _ mr.Record) error {
			t.Count("lines", "all", 1)
			return nil
		}},
	} {
		allocations := testing.AllocsPerRun(1, func() {
			if _, err := mrtest.Run(t.Context(), oneStep(step), mrtest.Config{Input: lines(text.String())}); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > records/100 {
			t.Errorf("%s: %.0f allocations for %d records", name, allocations, records)
		}
	}
}

func TestOneKeysValuesAreStreamed(t *testing.T) {
	const count, size = 32 << 10, 1 << 10
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var before, growth int64
	result, err := mrtest.Run(t.Context(), oneStep(mr.Step{
		Map: func(t *mr.Task, rec mr.Record) error {
			value := make([]byte, size)
			for range count {
				t.Emit(rec.Value, value)
			}
			return nil
		},
		Setup: func(*mr.Task) error {
			before = live()
			return nil
		},
		Reduce: func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
			var seen int64
			for range values {
				seen++
				if seen == count-1 {
					growth = live() - before
				}
			}
			t.EmitInt(key, seen)
			return nil
		},
	}), mrtest.Config{Input: lines("k\n"), Memory: 2 << 20})
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Output(); got != fmt.Sprintf("k\t%d\n", count) || growth > count*size/4 {
		t.Errorf("got %q, and the heap grew by %d bytes", got, growth)
	}
}
