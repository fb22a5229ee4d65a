package shuffle

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
)

var benchConfig = Config{Partitions: 8, Memory: 256 << 20}

const benchRecords = 1 << 20

var keyShapes = []struct {
	name string
	key  func(r *rand.Rand, i int) string
}{
	{"lines", func(r *rand.Rand, _ int) string {
		return randomText(r, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 99)
	}},
	{"urls", func(r *rand.Rand, _ int) string {
		return fmt.Sprintf("https://www.example.com/catalogue/%d/products/item?id=%d", r.IntN(20), r.IntN(1e9))
	}},
	{"equal", func(*rand.Rand, int) string { return "https://www.example.com/catalogue/" }},
	{"sorted", func(_ *rand.Rand, i int) string { return fmt.Sprintf("%020d", i) }},
	{"hot", func(r *rand.Rand, _ int) string { return pick(r, "the one hot key", fmt.Sprint(r.Int())) }},
}

// packedKeys lie side by side, as they would in a block of input.
type packedKeys struct {
	text  []byte
	sizes []uint8
}

func packKeys(n int, key func(r *rand.Rand, i int) string) (keys packedKeys) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		k := key(r, i)
		keys.text, keys.sizes = append(keys.text, k...), append(keys.sizes, uint8(len(k)))
	}
	return keys
}

func (k packedKeys) each(yield func([]byte) bool) {
	text := k.text
	for _, size := range k.sizes {
		if !yield(text[:size]) {
			return
		}
		text = text[size:]
	}
}

func measure(b *testing.B, keys packedKeys, run func()) {
	b.SetBytes(int64(len(keys.text)))
	runtime.GC()
	b.ReportAllocs()
	run() // as in any task but a process's first, the memory is mapped already
	start := processorTime(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(processorTime(b)-start)/float64(b.N*len(keys.sizes)), "cpu-ns/record")
}

// processorTime varies less than the clock does on a busy machine.
func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func discard(b *testing.B, s *Sorter) {
	if _, err := s.Finish(io.Discard); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkSort(b *testing.B) {
	for _, shape := range keyShapes {
		b.Run(shape.name, func(b *testing.B) {
			keys := packKeys(benchRecords, shape.key)
			measure(b, keys, func() {
				s := NewSorter(benchConfig)
				for key := range keys.each {
					s.Add(key, nil)
				}
				discard(b, s)
			})
		})
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, shape := range keyShapes {
		b.Run(shape.name, func(b *testing.B) {
			keys, config := packKeys(benchRecords, shape.key), benchConfig
			turn := 0
			config.Partition = func([]byte) int { turn++; return turn % config.Partitions }
			s := NewSorter(config)
			for key := range keys.each {
				s.Add(key, nil)
			}
			file, _ := finish(b, s)
			measure(b, keys, func() {
				merged, err := Merge(config, config.Partitions, func(i int) (io.ReadCloser, int64, error) {
					return opener(segmentOf(b, file, i))(0)
				})
				if err != nil {
					b.Fatal(err)
				}
				defer merged.Close()
				records := 0
				for merged.Next() {
					records++
				}
				if records != benchRecords {
					b.Fatal(records, merged.Err())
				}
			})
		})
	}
}

// BenchmarkCount is one split of a word count: 128 MiB drawn by Zipf's law from a million words.
func BenchmarkCount(b *testing.B) {
	for name, common := range map[string]string{"words": "", "urls": "https://example.com/"} {
		b.Run(name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 2))
			words, ranks := make([]string, 1e6), rand.NewZipf(r, 1.07, 1, 1e6-1)
			for i := range words {
				words[i] = common + randomText(r, "abcdefghijklmnopqrstuvwxyz", 2+r.IntN(9))
			}
			keys := packKeys(128<<20/(len(common)+7), func(*rand.Rand, int) string { return words[ranks.Uint64()] })
			config := benchConfig
			config.Fold.Int = IntSum
			measure(b, keys, func() {
				s := NewSorter(config)
				for key := range keys.each {
					s.AddInt(key, 1)
				}
				discard(b, s)
			})
		})
	}
}

func BenchmarkTinyTask(b *testing.B) {
	config, keys := benchConfig, packKeys(10, keyShapes[1].key)
	config.Fold.Int = IntSum
	measure(b, keys, func() {
		s := NewSorter(config)
		for key := range keys.each {
			s.AddInt(key, 1)
		}
		discard(b, s)
	})
}
