package shuffle

const (
	longBatchSize  = 64
	longBatchBytes = 8 << 10
)

// A longBatch holds integers with long keys until they are folded together. Such a key costs two cache misses, its
// slot and then its text, and a batch overlaps each kind in turn.
type longBatch struct {
	slots []slot
	keys  []byte
}

func (t *table) addLongInt(key []byte, n int64) {
	b := &t.long
	want := slot{n: n}
	want.setKey(key, intTag)
	if len(b.slots) == longBatchSize || len(b.keys)+len(key) > longBatchBytes {
		t.addLongBatch()
	}
	if len(key) > longBatchBytes {
		t.foldLong(&want, key)
		return
	}
	b.slots = append(b.slots, want)
	b.keys = append(b.keys, key...)
}

func (t *table) addLongBatch() {
	b := &t.long
	var offsets [2 * longBatchSize]uint32
	homes := offsets[:len(b.slots)]
	for i := range homes {
		homes[i] = uint32(b.slots[i].hash() >> t.shift)
	}
	for i, home := range homes {
		homes[i] = t.slots[home].at
		offsets[len(homes)+i] = homes[i] + uint32(b.slots[i].second) - 1
	}
	prefetch(t.memory, offsets[:2*len(homes)])
	keys := b.keys
	for i := range b.slots {
		want := &b.slots[i]
		t.foldLong(want, keys[:want.second])
		keys = keys[want.second:]
	}
	b.slots, b.keys = b.slots[:0], b.keys[:0]
}

func (t *table) foldLong(want *slot, key []byte) {
	switch s := t.find(want, key); {
	case s.tag != 0:
		t.added++
		t.foldInt(s, want.n)
	case t.disabled:
		t.emitInt(key, want.n)
	case t.store(want, key, 0):
		t.added++
		*s = *want
		t.filled()
	default:
		t.emitInt(key, want.n)
		t.flush()
	}
}
