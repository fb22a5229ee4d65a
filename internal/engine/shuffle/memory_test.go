package shuffle

import (
	"io"
	"runtime"
	"strconv"
	"testing"
)

// heapGrowth returns how many bytes f allocates.
func heapGrowth(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRecordsCostNoHeap(t *testing.T) {
	const records = 400_000
	passOn := func(sorted *Stream, emit func(k, v []byte)) error {
		for sorted.Next() {
			emit(sorted.Key(), sorted.Value())
		}
		return nil
	}
	for name, config := range map[string]Config{
		"plain": {}, "ints": {Fold: Fold{Int: IntSum}}, "bytes": {Fold: Fold{Bytes: concatenate}}, "combiner": {Combine: passOn},
		"repeats counted": {},
	} {
		config.Partitions, config.Memory, config.Scratch = 3, 2<<20, t.TempDir()
		key := []byte("a key that is long in every other group")
		allocated := heapGrowth(func() {
			s := NewSorter(config)
			for i := range int64(records) {
				value := i
				if name == "repeats counted" {
					value = 1
				}
				s.AddInt(strconv.AppendInt(key[:i/4%2*20], i/4, 10), value)
			}
			if summary, err := s.Finish(io.Discard); err != nil || summary.Spills == 0 {
				t.Errorf("%s: %+v, %v", name, summary, err)
			}
		})
		if allocated > records {
			t.Errorf("%s: %d records allocated %d bytes", name, records, allocated)
		}
	}
}

func TestMergeCostsNoHeap(t *testing.T) {
	config := Config{Memory: 4 << 20, Scratch: t.TempDir()}
	for name, pairs := range map[string][]pair{"small": numbered(50_000, 1), "wide": {{"key", string(make([]byte, 1<<20))}}} {
		var segments [2][]byte
		for i := range segments {
			config.Compress = i == 1
			file, _ := writeFile(t, config, pairs)
			segments[i] = segmentOf(t, file, 0)
		}
		records := 0
		allocated := heapGrowth(func() {
			s, err := Merge(config, 10, func(i int) (io.ReadCloser, int64, error) { return opener(segments[:]...)(i % 2) })
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			for s.Next() {
				records++
			}
		})
		if records != 10*len(pairs) || allocated > 100_000 {
			t.Errorf("%s: %d records allocated %d bytes", name, records, allocated)
		}
	}
}

func TestAMergeTakesOverTheSortersMemory(t *testing.T) {
	config := Config{Memory: 8 << 20}
	sorter := NewSorter(config)
	mapping := sorter.merger.region.mapping
	mapping[len(mapping)/2] = 42
	sorter.Close()
	stream, err := Merge(config, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	mapping = stream.merger.region.mapping
	if int64(len(mapping)) > config.Memory || mapping[len(mapping)/2] != 42 {
		t.Errorf("the merge has %d bytes, which are too many or not the sorter's", len(mapping))
	}
}
