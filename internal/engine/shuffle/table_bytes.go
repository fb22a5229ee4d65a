package shuffle

// smallAcc is the size up to which folded bytes are copied out to be folded, so that appending to them needs neither
// an allocation nor room to spare in the table. Larger ones are folded in place, and double when they move.
const smallAcc = 256

// accOf returns a slot's folded bytes. Its n holds their capacity and, in the low half, their length.
func (t *table) accOf(s *slot) []byte {
	return t.memory[int(s.at)+s.stored():][: uint32(s.n) : s.n>>32]
}

func (t *table) addBytes(key, value []byte) error {
	var want slot
	want.setKey(key, bytesTag)
	s := t.find(&want, key)
	if s.tag == 0 {
		if t.storeAcc(&want, key, value, len(value)) {
			t.added++
			*s = want
			t.filled()
		} else {
			t.emit(key, value)
			t.flush()
		}
		return nil
	}

	t.added++
	home := t.accOf(s)
	acc := home
	if len(acc) <= smallAcc {
		if t.acc == nil {
			t.acc = make([]byte, 0, 4*smallAcc)
		}
		acc = append(t.acc, acc...)
	}
	acc, err := t.fold.Bytes(key, acc, value)
	switch {
	case err != nil:
		return err
	case len(acc) <= cap(home):
		home = home[:len(acc)]
		if len(acc) > 0 && &acc[0] != &home[0] {
			copy(home, acc)
		}
		s.n = int64(cap(home))<<32 | int64(len(acc))
	case t.storeAcc(s, key, acc, 2*len(acc)):
		t.version++
	default:
		t.emit(key, acc)
		s.tag = 0 // breaks the chain of probes, which no longer matters
		t.flush()
	}
	return nil
}

// storeAcc gives acc a new home, and reports whether there was memory for it.
func (t *table) storeAcc(s *slot, key, acc []byte, capacity int) bool {
	if capacity > maxRecord || !t.store(s, key, capacity) {
		return false
	}
	s.n = int64(capacity)<<32 | int64(len(acc))
	copy(t.accOf(s), acc)
	return true
}
