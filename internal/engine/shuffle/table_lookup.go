package shuffle

// A Lookup is a key whose folded bytes will soon be asked for.
type Lookup struct {
	Key  []byte
	want slot
}

// Prepare hashes the keys, and brings what the table has for them into the cache. Each key costs two cache misses, its
// slot and then its bytes, and here those of many keys overlap.
func (s *Sorter) Prepare(lookups []Lookup) {
	t := s.table
	if t == nil || t.disabled {
		return
	}
	for len(lookups) > 0 {
		n := min(len(lookups), batchSize)
		t.prepare(lookups[:n])
		lookups = lookups[n:]
	}
}

func (t *table) prepare(lookups []Lookup) {
	var offsets [2 * batchSize]uint32
	firsts, lasts := offsets[:len(lookups)], offsets[len(lookups):][:len(lookups)]
	for i := range lookups {
		l := &lookups[i]
		l.want.setKey(l.Key, bytesTag)
		firsts[i] = uint32(l.want.hash()>>t.shift) * slotSize
	}
	prefetch(t.memory[t.slotsAt:], firsts)
	for i, offset := range firsts {
		// A key that is not in its home slot is most often in the next.
		home := int(offset / slotSize)
		at, next := t.slots[home].at, t.slots[(home+1)&(len(t.slots)-1)].at
		if t.slots[home].first != lookups[i].want.first {
			at = next
		}
		firsts[i], lasts[i] = at, at+cacheLine
	}
	prefetch(t.memory, offsets[:2*len(lookups)])
}

// FoldedFor is Folded for a key that has been through Prepare. Records may have been added since.
func (s *Sorter) FoldedFor(l *Lookup) []byte {
	t := s.table
	if t == nil || t.disabled {
		return nil
	}
	return t.folded(&l.want, l.Key)
}

// Folded returns the bytes that have been folded for a key so far, or nil if the table has none. The caller may fold one
// more value into them in place, before any other call.
func (s *Sorter) Folded(key []byte) []byte {
	t := s.table
	if t == nil || t.disabled {
		return nil
	}
	var want slot
	want.setKey(key, bytesTag)
	return t.folded(&want, key)
}

func (t *table) folded(want *slot, key []byte) []byte {
	found := t.find(want, key)
	if found.tag == 0 {
		return nil
	}
	t.added++
	return t.accOf(found)
}
