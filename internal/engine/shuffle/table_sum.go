package shuffle

import (
	"math/bits"
	"unsafe"
)

// A batch is integers with short keys, and the high halves of the keys' hashes.
type batch struct {
	slots  *[batchSize]slot
	hashes *[batchSize]uint32
}

// prefetchHomeSlots fills in a batch's hashes. shift turns one into the index of its home slot.
func prefetchHomeSlots(slots []slot, shift uint, b batch) {
	var offsets [batchSize]uint32
	for i := range b.slots {
		hash := uint32(b.slots[i].hash() >> 32)
		b.hashes[i], offsets[i] = hash, hash>>(shift&31)*slotSize
	}
	prefetch(unsafe.Slice((*byte)(unsafe.Pointer(&slots[0])), len(slots)*slotSize), offsets[:])
}

// prefetchAndSumPortably calls prefetchHomeSlots for the newer batch. Of the older, it adds each integer whose key is in
// its home slot, unless the sum overflows, and sets a bit for each of the others. No branch depends on the keys, so
// none is guessed wrong.
func prefetchAndSumPortably(slots []slot, shift uint, newer, older batch) (missed uint64) {
	prefetchHomeSlots(slots, shift, newer)
	for i := range older.slots {
		p, s := &older.slots[i], &slots[older.hashes[i]>>(shift&31)]
		sum := s.n + p.n
		overflow := uint64((sum^s.n)&(sum^p.n)) >> 63
		_, miss := bits.Sub64(0, (s.first^p.first)|(s.second^p.second)|uint64(s.tag^p.tag)|overflow, 0)
		s.n += p.n & int64(miss-1)
		missed = missed>>1 | miss<<63
	}
	return missed
}
