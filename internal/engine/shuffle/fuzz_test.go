package shuffle

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

// FuzzIndex forges an entry and a footer whose checksums hold, which random bytes would never do.
func FuzzIndex(f *testing.F) {
	f.Add([]byte("segment"), uint64(0), uint64(7), uint64(1), 0)
	f.Add([]byte("segment"), uint64(1), uint64(math.MaxUint64), uint64(1), 0)
	f.Add(make([]byte, 2*pairSize), uint64(0), uint64(1), uint64(3), 2)
	f.Add([]byte{}, uint64(0), uint64(0), uint64(1<<61+1), -1)
	f.Fuzz(func(t *testing.T, body []byte, start, length, partitions uint64, partition int) {
		file := slices.Clone(body)
		for _, words := range [][2]uint64{{start, length}, {partitions, magic<<32 | formatVersion}} {
			pair := le.AppendUint64(le.AppendUint64(nil, words[0]), words[1])
			file = append(file, le.AppendUint64(pair, xxh3.HashSeed(pair, uint64(len(file))))...)
		}
		// Only the last partition has a true entry, and the others' would take up the end of the body.
		room := len(body) - partition*pairSize
		valid := partition >= 0 && partition <= len(body)/pairSize && uint64(partition)+1 == partitions &&
			start <= uint64(room) && length <= uint64(room) && start+length <= uint64(room)
		offset, n, err := Locate(bytes.NewReader(file), int64(len(file)), partition)
		if valid != (err == nil) || valid && (uint64(offset) != start || uint64(n) != length) {
			t.Fatalf("got %d bytes at %d, %v; valid: %t", n, offset, err, valid)
		}
	})
}

// FuzzDamagedFile replaces any stretch of a true file with any bytes. A reader gets the right records or an error,
// and no wrong record before that error.
func FuzzDamagedFile(f *testing.F) {
	const partitions = 3
	pairs := append(numbered(20, 5), pair{"large", strings.Repeat("v", blockSize)})
	file, _ := writeFile(f, Config{Partitions: partitions, Memory: 4 << 20}, pairs)
	var want [partitions][]pair
	for i := range want {
		want[i] = mustRead(f, Config{}, segmentOf(f, file, i))
	}
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(8), uint16(4), []byte("\xff\xff\xff\x7f"))
	f.Add(uint16(len(file)-2*pairSize), uint16(pairSize), file[len(file)-3*pairSize:][:pairSize])
	f.Fuzz(func(t *testing.T, at, cut uint16, patch []byte) {
		start := int(at) % len(file)
		damaged := slices.Concat(file[:start], patch, file[min(start+int(cut), len(file)):])
		intact := bytes.Equal(damaged, file)
		for i, want := range want {
			offset, length, err := Locate(bytes.NewReader(damaged), int64(len(damaged)), i)
			if err != nil && !intact {
				continue
			}
			got, err := readOne(damaged[offset:][:length], int(length))
			if _, blamed := errors.AsType[*SegmentError](err); blamed && !intact {
				want = want[:min(len(got), len(want))]
			} else if err != nil {
				t.Fatal(err)
			}
			wantPairs(t, got, want)
		}
	})
}
