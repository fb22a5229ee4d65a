package shuffle

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type storedFile struct {
	data []byte
	Summary
}

// filesOfEveryShape have different records, except for the empty ones.
func filesOfEveryShape(t *testing.T, compress bool) map[string]storedFile {
	files := map[string]storedFile{}
	sorted := func(name string, partitions int, pairs []pair) {
		data, summary := writeFile(t, Config{Partitions: partitions, Memory: 4 << 20, Compress: compress}, pairs)
		files[name] = storedFile{data, summary}
	}
	lines := func(name string, text []byte, pieces int, pieceSize int64) {
		data, summary := fileOfLines(t, text, 1000, pieces, pieceSize, compress)
		files[name] = storedFile{data, summary}
	}
	sorted("no records", 3, nil)
	sorted("one block", 1, numbered(20, 5))
	sorted("mostly empty partitions", 9, numbered(2, 5))
	sorted("large records", 2, append(numbered(9, 5), pair{"a", strings.Repeat("v", blockSize)}, pair{"b", strings.Repeat("v", 300_000)}))
	lines("no lines", nil, 2, 10)
	lines("one line", []byte("a\n"), 3, 10)
	lines("pieces", numberedLines(60), 4, 100)
	return files
}

func TestVerifyNoticesAnyDamage(t *testing.T) {
	verifyDamaged(t, filesOfEveryShape(t, false))
	verifyDamaged(t, filesOfEveryShape(t, true))
}

func verifyDamaged(t *testing.T, files map[string]storedFile) {
	for name, file := range files {
		if err := Verify(iotest.HalfReader(bytes.NewReader(file.data)), file.Size, file.Digest); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		refuse := func(what string, at int, data []byte) {
			t.Helper()
			for _, size := range []int64{file.Size, int64(len(data))} {
				if err := Verify(bytes.NewReader(data), size, file.Digest); err == nil || errors.Is(err, io.EOF) {
					t.Fatalf("%s: %s at %d gives %v", name, what, at, err)
				}
			}
		}
		for at := range file.data {
			if at%9973 != 0 && bytes.HasPrefix(file.data[at:], []byte("vvvv")) {
				continue
			}
			file.data[at] ^= 1 << (at % 8)
			refuse("a flipped bit", at, file.data)
			file.data[at] ^= 1 << (at % 8)
			refuse("an early end", at, file.data[:at])
		}
		refuse("a byte too many", len(file.data), append(slices.Clone(file.data), 0))
		for other, valid := range files {
			if other != name && valid.Digest|file.Digest != 0 {
				refuse(other, 0, valid.data)
			}
		}
	}
}

func TestVerifyNoticesOtherRecords(t *testing.T) {
	_, summary := writeFile(t, Config{}, []pair{{"a", "1"}})
	other, _ := writeFile(t, Config{}, []pair{{"a", "2"}})
	if err := Verify(bytes.NewReader(other), summary.Size, summary.Digest); err == nil || !strings.Contains(err.Error(), "digest") {
		t.Errorf("got %v", err)
	}
}

// A file that was overwritten in part has nothing but sound checksums.
func TestVerifyNoticesTheIndexOfAnotherFile(t *testing.T) {
	config := Config{Partitions: 2, Memory: 4 << 20, Partition: func(key []byte) int { return int(key[0] - 'a') }}
	file, summary := writeFile(t, config, []pair{{"a", "long"}, {"b", ""}})
	other, _ := writeFile(t, config, []pair{{"a", ""}, {"b", "long"}})
	index := len(file) - 3*pairSize
	err := Verify(bytes.NewReader(slices.Concat(file[:index], other[index:])), summary.Size, summary.Digest)
	if err == nil || !strings.Contains(err.Error(), "index entry 0") {
		t.Errorf("got %v", err)
	}
}

func TestVerifyDoesNotHoldARecord(t *testing.T) {
	file, summary := writeFile(t, Config{Memory: 32 << 20}, []pair{{"a", strings.Repeat("v", 8<<20)}})
	var err error
	allocated := heapGrowth(func() { err = Verify(bytes.NewReader(file), summary.Size, summary.Digest) })
	if err != nil || allocated > 1<<20 {
		t.Errorf("%v, after allocating %d bytes", err, allocated)
	}
}
