package shuffle

// A Ref leads to a key's folded bytes without a lookup, until the table moves or drops any. The zero Ref leads nowhere.
type Ref struct{ at, version uint32 }

// RefTo returns the zero Ref if the table has no bytes for key.
func (s *Sorter) RefTo(key []byte) Ref {
	t := s.table
	if t == nil || t.disabled {
		return Ref{}
	}
	var want slot
	want.setKey(key, bytesTag)
	found := t.find(&want, key)
	if found.tag == 0 {
		return Ref{}
	}
	return Ref{at: found.at + uint32(found.stored()), version: uint32(t.version)}
}

// FoldedAt is Folded by Ref, but other bytes follow the folded ones, so those must tell their own length. It returns nil
// for a Ref that is out of date.
func (s *Sorter) FoldedAt(ref Ref) []byte {
	t := s.table
	if t == nil || uint64(ref.version) != t.version {
		return nil
	}
	t.added++
	return t.memory[ref.at:]
}

// PrefetchRefs starts to bring what some of refs lead to into the cache.
func (s *Sorter) PrefetchRefs(refs []Ref, indexes []uint32) {
	var offsets [batchSize]uint32
	for s.table != nil && len(indexes) > 0 {
		n := min(len(indexes), batchSize)
		for i, index := range indexes[:n] {
			offsets[i] = refs[index].at
		}
		prefetch(s.table.memory, offsets[:n])
		indexes = indexes[n:]
	}
}
