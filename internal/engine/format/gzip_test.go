package format

import (
	"compress/gzip"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func compress(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	w.Name = "x"
	_, _ = io.WriteString(w, text) // a Builder never fails
	w.Close()
	return packed.String()
}

func numbers(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestGzipIsReadToItsLastMember(t *testing.T) {
	for content, text := range map[string]string{
		compress(""):                      "",
		compress("a\n") + compress("b\n"): "a\nb\n",
		compress("\xef") + compress("") + compress("\xbb\xbfa\r") + compress("\nb"): "a\nb\n",
		compress("a\n") + strings.Repeat("\x00", 512):                               "a\n",
	} {
		check(t, testFile{content: content}, text, 1)
	}
}

func TestGzipCutAnywhereIsRefused(t *testing.T) {
	first := compress(numbers(300))
	whole := first + compress("stored") + "\x00"
	for size := 2; size < len(whole)-1; size++ {
		_, err := testFile{content: whole[:size]}.read(1)
		if size != len(first) && !isProblem(err, model.Problem_CLASS_PERMANENT, "in/x: truncated gzip file") {
			t.Errorf("cut to %d bytes of %d: %v", size, len(whole), err)
		}
	}
}

func TestCorruptGzipIsRefused(t *testing.T) {
	whole := compress(numbers(300))
	badChecksum := []byte(whole)
	badChecksum[len(whole)-8] ^= 1
	for _, content := range []string{string(badChecksum), whole + "appended as plain text\n", whole + "\x00\x00appended after padding"} {
		if _, err := (testFile{content: content}).read(1); !isProblem(err, model.Problem_CLASS_PERMANENT, "in/x: corrupt gzip file") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSampleOfGzipCountsDecodedBytes(t *testing.T) {
	r, err := testFile{content: compress(numbers(1000))}.open(0, 5)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := readAll(r); err != nil || got != "0\n1\n2\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEndlessGzipLineIsRefusedInBoundedMemory(t *testing.T) {
	const limit = 4 << 20
	// This unpacks to a line of 4 GiB.
	f := testFile{content: compress("a\n") + strings.Repeat(compress(strings.Repeat("x", 1<<20)), 4096), maxRecord: limit}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r, err := f.open(0, len(f.content))
	if err != nil {
		t.Fatal(err)
	}
	_, err = readAll(r)
	runtime.ReadMemStats(&after)
	if !isProblem(err, model.Problem_CLASS_PERMANENT, "offset 2 of the decompressed text is longer than --max-record") {
		t.Errorf("got %v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 3*limit || r.Consumed() > int64(len(f.content))/4 {
		t.Errorf("allocated %d bytes and read %d", allocated, r.Consumed())
	}
}
