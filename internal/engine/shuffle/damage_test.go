package shuffle

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func readOne(segment []byte, length int) ([]pair, error) {
	pairs, _, err := readAll(Config{}, 1, func(int) (io.ReadCloser, int64, error) {
		return io.NopCloser(bytes.NewReader(segment)), int64(length), nil
	})
	return pairs, err
}

func TestDamageIsASegmentError(t *testing.T) {
	check := func(what string, at int, segment []byte, length int, want []pair) {
		t.Helper()
		got, err := readOne(segment, length)
		if _, ok := errors.AsType[*SegmentError](err); !ok || errors.Is(err, io.EOF) {
			t.Fatalf("%s at %d gives %v", what, at, err)
		}
		wantPairs(t, got, want[:len(got)])
	}
	large := strings.Repeat("v", blockSize)
	for _, want := range [][]pair{nil, sortPairs(numbered(20, 5)), {{"a", "1"}, {"b", large}, {"c", large}, {"d", "2"}}} {
		file, _ := writeFile(t, Config{Memory: 4 << 20}, want)
		segment := segmentOf(t, file, 0)
		for at := range segment {
			if at%100 != 0 && bytes.HasPrefix(segment[at:], []byte("vvvv")) {
				continue
			}
			for bit := range 8 {
				segment[at] ^= 1 << bit
				check("a flipped bit", at, segment, len(segment), want)
				segment[at] ^= 1 << bit
			}
			check("an early end", at, segment[:at], len(segment), want)
			check("a short length", at, segment, at, want)
		}
		check("a longer length", 0, file, len(file), want)
		check("a huge length", 0, segment, math.MaxInt, want)
		check("a negative length", 0, segment, -1, want)
	}

	want := []pair{{"a", large}, {"b", large}}
	file, _ := writeFile(t, Config{Memory: 4 << 20}, want)
	segment := segmentOf(t, file, 0)
	block := (len(segment) - headerSize) / 2
	first, second, end := segment[:block], segment[block:2*block], segment[2*block:]
	for i, blocks := range [][][]byte{{second, first, end}, {first, first, end}, {first, end}, {second, end}} {
		moved := slices.Concat(blocks...)
		check("a misplaced block", i, moved, len(moved), want)
	}
}

// forge makes a segment whose checksums hold, whatever it claims.
func forge(records []byte, size, largestRecord uint32) []byte {
	segment := slices.Concat(make([]byte, headerSize), records, make([]byte, headerSize))
	header{sum: xxh3.Hash(records), size: size, largestRecord: largestRecord}.put(segment, 0)
	header{}.put(segment[headerSize+len(records):], int64(headerSize+len(records)))
	return segment
}

func TestAHugeBlockIsNotAllocated(t *testing.T) {
	segment := forge([]byte{0, 0}, 1<<30, 1<<30)
	for _, length := range []int{len(segment), math.MaxInt} {
		var err error
		allocated := heapGrowth(func() { _, err = readOne(segment, length) })
		if _, ok := errors.AsType[*SegmentError](err); !ok || allocated > 1<<20 {
			t.Errorf("with the length %d: %v, after allocating %d bytes", length, err, allocated)
		}
	}
}

func TestLocateNoticesDamage(t *testing.T) {
	const partitions = 3
	file, _ := writeFile(t, Config{Partitions: partitions, Memory: 4 << 20}, numbered(10, 10))
	locate := func(file []byte, partition int) error {
		_, _, err := Locate(bytes.NewReader(file), int64(len(file)), partition)
		return err
	}
	index := len(file) - (partitions+1)*pairSize
	for at := range file {
		if locate(file[:at], 0) == nil {
			t.Errorf("a file cut at %d passes", at)
		}
		for bit := 0; at >= index && bit < 8; bit++ {
			file[at] ^= 1 << bit
			if locate(file, (at-index)/pairSize%partitions) == nil {
				t.Errorf("a flipped bit at %d passes", at)
			}
			file[at] ^= 1 << bit
		}
	}
	if locate(file, -1) == nil || locate(file, partitions) == nil {
		t.Error("a partition out of range passes")
	}
	footer := file[len(file)-pairSize:]
	footer[8]++
	le.PutUint64(footer[16:], xxh3.HashSeed(footer[:16], uint64(len(file)-pairSize)))
	if err := locate(file, 0); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a later format gives %v", err)
	}
}

// FuzzBlockReader reads its input as a segment, and as the records of a block whose checksums hold.
func FuzzBlockReader(f *testing.F) {
	file, _ := writeFile(f, Config{Memory: 4 << 20}, numbered(5, 5))
	f.Add(segmentOf(f, file, 0), uint32(0))
	f.Add([]byte("\x01\x02abc\x00\x00"), uint32(5))
	f.Add([]byte("\x80\x00\xff\xff\xff\xff\xff\xff\x01\x01ab\x80\x00\x02\x00\x00\x00\x00\x00"), uint32(0))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01"), uint32(math.MaxUint32))
	f.Fuzz(func(t *testing.T, data []byte, largestRecord uint32) {
		for _, segment := range [][]byte{data, forge(data, uint32(len(data)), largestRecord)} {
			size := 0
			s, err := Merge(Config{}, 1, opener(segment))
			if err == nil {
				for ; s.Next(); s.copiesLeft = 0 {
					size += recordSize(s.Key(), s.Value(), s.copiesLeft+1)
				}
				err = s.Err()
				s.Close()
			}
			if _, ok := errors.AsType[*SegmentError](err); err != nil && !ok {
				t.Fatalf("got %v, want a SegmentError", err)
			}
			if size > len(data) {
				t.Fatalf("%d bytes gave %d bytes of records", len(data), size)
			}
		}
	})
}
