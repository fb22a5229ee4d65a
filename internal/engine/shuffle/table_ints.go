package shuffle

func (t *table) foldShort(p *slot) {
	switch s := t.find(p, nil); {
	case s.tag != 0:
		t.added++
		t.foldInt(s, p.n)
	case t.disabled:
		t.emitInt(t.keyOf(p), p.n)
	default:
		t.added++
		*s = *p
		t.filled()
	}
}

func (t *table) foldInt(s *slot, n int64) {
	switch t.fold.Int {
	case IntMin:
		s.n = min(s.n, n)
	case IntMax:
		s.n = max(s.n, n)
	case IntSum:
		sum, ok := addExactly(s.n, n)
		if !ok {
			t.emitInt(t.keyOf(s), s.n)
			sum = n
		}
		s.n = sum
	}
}

func addExactly(a, b int64) (sum int64, ok bool) {
	sum = a + b
	return sum, (sum^a)&(sum^b) >= 0
}
