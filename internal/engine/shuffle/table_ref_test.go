package shuffle

import (
	"bytes"
	"fmt"
	"testing"
)

func TestARefLeadsToItsKeysBytesOrNowhere(t *testing.T) {
	concatenate := func(_, acc, value []byte) ([]byte, error) { return append(acc, value...), nil }
	s := NewSorter(Config{Memory: 64 << 10, Scratch: t.TempDir(), Fold: Fold{Bytes: concatenate}})
	defer s.Close()
	if s.FoldedAt(Ref{}) != nil || s.RefTo([]byte("absent")) != (Ref{}) {
		t.Fatal("found bytes in an empty table")
	}
	// The values grow, so they move, and in the end they fill the table.
	var refs [7]Ref
	current, outdated := 0, 0
	for i := range 20_000 {
		ref := &refs[i%len(refs)]
		key := fmt.Appendf(nil, "%0*d", 1+i%len(refs)*5, 0)
		if got := s.FoldedAt(*ref); got == nil {
			outdated++
		} else if want := s.Folded(key); want == nil || !bytes.HasPrefix(got, want) || &got[0] != &want[0] {
			t.Fatalf("after %d values, the Ref of %s leads elsewhere", i, key)
		} else {
			current++
		}
		s.Add(key, fmt.Append(nil, i))
		*ref = s.RefTo(key)
	}
	if current < 1000 || outdated < 100 {
		t.Errorf("%d Refs were current and %d outdated, and the test needs many of each", current, outdated)
	}
}
