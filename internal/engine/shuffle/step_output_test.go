package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func numberedLines(n int) (text []byte) {
	for i := range n {
		text = fmt.Appendf(text, "%07d\n", i)
	}
	return text
}

func fileOfLines(t *testing.T, text []byte, chunk, pieces int, pieceSize int64, compress bool) ([]byte, Summary) {
	t.Helper()
	var file bytes.Buffer
	w := NewStepOutputWriter(&file, pieces, pieceSize, 4<<10, compress)
	for part := range slices.Chunk(text, chunk) {
		if _, err := w.Write(part); err != nil {
			t.Fatal(err)
		}
	}
	summary, err := w.Finish()
	if err != nil || summary.Size != int64(file.Len()) {
		t.Fatalf("Finish gave %v, %v for %d bytes", summary, err, file.Len())
	}
	return file.Bytes(), summary
}

func linesIn(file []byte, partition, halvings int) ([]byte, error) {
	offset, length, err := Locate(bytes.NewReader(file), int64(len(file)), partition)
	if err != nil {
		return nil, err
	}
	r := NewStepOutputReader(bytes.NewReader(file[offset:]), length, 0)
	r.Halvings = halvings
	return io.ReadAll(r)
}

func TestLinesAreCutIntoConsecutivePieces(t *testing.T) {
	for _, c := range []struct {
		text         []byte
		pieces, used int
		pieceSize    int64
	}{
		{nil, 3, 0, 10},
		{[]byte("\n\n\n"), 3, 3, 1},
		{numberedLines(100), 4, 1, 2 << 20},
		{numberedLines(1000), 4, 4, 100},
		{numberedLines(200_000), 5, 5, 100_000},
		{numberedLines(200_000), 5, 2, 1 << 20},
		{[]byte("a\n" + strings.Repeat("x", 600_000) + "\nb\n"), 4, 2, 10},
	} {
		file, summary := fileOfLines(t, c.text, 256<<10, c.pieces, c.pieceSize, false)
		if again, other := fileOfLines(t, c.text, 7, c.pieces, c.pieceSize, false); !bytes.Equal(file, again) || summary != other {
			t.Errorf("%d bytes: the file depends on the sizes of the writes", len(c.text))
		}
		var joined []byte
		used := 0
		for piece := range c.pieces {
			lines, err := linesIn(file, piece, 0)
			if err != nil || len(lines) > 0 && lines[len(lines)-1] != '\n' {
				t.Fatalf("%d bytes: piece %d is not whole lines: %v", len(c.text), piece, err)
			}
			joined, used = append(joined, lines...), used+min(len(lines), 1)
		}
		if !bytes.Equal(joined, c.text) || used != c.used {
			t.Errorf("%d bytes came back as %d, in %d pieces; want %d pieces", len(c.text), len(joined), used, c.used)
		}
	}
}

func TestLinesHaveAnEvenSample(t *testing.T) {
	file, _ := fileOfLines(t, numberedLines(400_000), 1<<20, 1, 1<<20, false)
	sample, err := linesIn(file, 1, 0)
	lines := strings.Fields(string(sample))
	if err != nil || len(sample) < 2<<10 || len(sample) > 8<<10 || len(sample) != 8*len(lines) {
		t.Fatalf("the sample has %d bytes in %d lines: %v", len(sample), len(lines), err)
	}
	if median := lines[len(lines)/2]; median < "0160000" || median > "0240000" {
		t.Errorf("the sample's median is line %s of 400000", median)
	}
	// One line in 2^12 is about 98.
	if sparse, _ := linesIn(file, 1, 12); len(sparse) < 8*60 || len(sparse) > 8*140 {
		t.Errorf("halved, the sample has %d lines", len(sparse)/8)
	}
}

func TestDamagedLinesAreNoticed(t *testing.T) {
	text := numberedLines(6)
	file, summary := fileOfLines(t, text, 100, 1, 16, false)
	const block = headerSize + 16
	damaged := [][]byte{slices.Concat(file[:block], file[2*block:3*block], file[block:2*block], file[3*block:])}
	for i := range 3 * block {
		damaged = append(damaged, slices.Concat(file[:i], []byte{file[i] ^ 1}, file[i+1:]))
	}
	for i, bad := range damaged {
		lines, err := linesIn(bad, 0, 0)
		if _, noticed := errors.AsType[*SegmentError](err); !noticed || !bytes.HasPrefix(text, lines) {
			t.Errorf("damage %d gave %q, %v", i, lines, err)
		}
	}
	if _, other := fileOfLines(t, bytes.ReplaceAll(text, []byte("5"), []byte("6")), 100, 1, 16, false); other.Digest == summary.Digest {
		t.Error("other lines have the same digest")
	}
}
