package mr

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestVectorsFindThePortableEdges(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		text, density := make([]byte, r.IntN(600)), r.IntN(1<<r.IntN(8))
		for i := range text {
			// A density of 0 makes every byte an edge.
			text[i] = byte(r.Uint32())
			if density == 0 {
				text[i] = "x "[i%2]
			} else if r.IntN(density) == 0 {
				text[i] = " \t\n\v\f\r"[r.IntN(6)]
			}
		}
		var got, want struct {
			edges edgeList
			after [16]int
		}
		count, at := r.UintN(enoughEdges), r.IntN(len(text)+1)
		gotAt, gotCount := findEdges(&got.edges, count, text, at)
		wantAt, wantCount := findEdgesPortably(&want.edges, count, text, at)
		if gotAt != wantAt || !slices.Equal(got.edges[:gotCount], want.edges[:wantCount]) || got.after != want.after {
			t.Fatalf("%q from %d: got %v up to %d, want %v up to %d", text, at, got, gotAt, want, wantAt)
		}
	}
}
