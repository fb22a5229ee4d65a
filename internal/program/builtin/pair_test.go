package builtin

import (
	"math/rand/v2"
	"testing"
)

func TestVectorsFindThePortablePair(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		distance, letters := r.IntN(70), 1+r.IntN(30)
		letter := func() byte { return byte(r.IntN(letters) * 9) }
		text := make([]byte, distance+r.IntN(400))
		for i := range text {
			text[i] = letter()
		}
		first, second, a, b := text[:len(text)-distance], text[distance:], letter(), letter()
		if got, want := indexPair(first, second, a, b), indexPairPortably(first, second, a, b); got != want {
			t.Fatalf("%q, then %q at a distance of %d, in %q: got %d, want %d", a, b, distance, text, got, want)
		}
	}
}
