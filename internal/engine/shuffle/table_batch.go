package shuffle

import (
	"math/bits"
)

const batchSize = 64

// A batches holds integers with short keys on their way into a table. Finding a slot is a cache miss, so the work on
// a batch is spread over three calls of advance, and the memory for each arrives while the map fills the next batch:
//
//  1. Prefetch each key's home slot, which is the first one that it could be in.
//  2. Add to the keys that are in their home slots, and prefetch the following slots for the others, the misses.
//  3. Fold the misses.
type batches struct {
	// added counts the integers, of which the ring holds the last two batches.
	added  uint
	ring   [2 * batchSize]slot
	hashes [2 * batchSize]uint32 // their high halves

	misses    [batchSize]slot
	missCount int
}

// add takes a key as shortWords returns it, and reports whether that filled a batch.
func (b *batches) add(first, second uint64, length int, n int64) (full bool) {
	added := b.added + 1
	p := &b.ring[b.added%(2*batchSize)]
	p.first, p.second, p.n, p.tag = first, second, n, intTag|uint32(length)
	b.added = added
	return added%batchSize == 0
}

// advance must be called each time that a batch is full.
func (b *batches) advance(t *table) {
	newer, older := b.batchAt(b.added-batchSize), b.batchAt(b.added)
	t.foldEach(b.misses[:b.missCount])
	b.missCount = 0
	if b.added == batchSize {
		prefetchHomeSlots(t.slots, t.shift-32, newer)
		return
	}
	if t.fold.Int != IntSum {
		prefetchHomeSlots(t.slots, t.shift-32, newer)
		t.foldEach(older.slots[:])
		return
	}
	var offsets [batchSize]uint32
	for missed := prefetchAndSum(t.slots, t.shift-32, newer, older); missed != 0; missed &= missed - 1 {
		i := bits.TrailingZeros64(missed) % batchSize
		b.misses[b.missCount] = older.slots[i]
		offsets[b.missCount] = older.hashes[i]>>(t.shift-32)*slotSize + cacheLine
		b.missCount++
	}
	t.added += batchSize - b.missCount
	prefetch(t.memory[t.slotsAt:], offsets[:b.missCount])
}

// batchAt returns the half of the ring that holds the integer of this number.
func (b *batches) batchAt(number uint) batch {
	start := number & batchSize
	return batch{(*[batchSize]slot)(b.ring[start:]), (*[batchSize]uint32)(b.hashes[start:])}
}

// drain folds everything that is still waiting.
func (b *batches) drain(t *table) {
	t.foldEach(b.misses[:b.missCount])
	for i := b.added - min(b.added, batchSize+b.added%batchSize); i < b.added; i++ {
		t.foldShort(&b.ring[i%(2*batchSize)])
	}
	b.added, b.missCount = 0, 0
	t.addLongBatch()
}

func (t *table) foldEach(batch []slot) {
	for i := range batch {
		t.foldShort(&batch[i])
	}
}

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
