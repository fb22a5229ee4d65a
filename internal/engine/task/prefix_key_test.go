package task

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCutLineFindsTheFirstTabAndNewline(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		var block []byte
		for range r.IntN(40) {
			block = append(block, "\t\n\x00\x08\x0b\x89\x8a\xffabcdefgh"[r.IntN(16)])
		}
		block = append(block, '\n')
		if tab, end := cutLine(block); tab != bytes.IndexAny(block, "\t\n") || end != bytes.IndexByte(block, '\n') {
			t.Fatalf("%q: got %d and %d", block, tab, end)
		}
	}
}
