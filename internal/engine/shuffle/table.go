package shuffle

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

// A slot holds a short key itself, so that finding it costs one cache miss and no pointer. For a longer key, first is
// its hash and second its length, and the key lies in the table's memory.
type slot struct {
	first, second uint64
	// n is the folded integer, or says how large the folded bytes are.
	n int64
	// tag is the kind of value and the key's length, up to longKey. It is 0 in a free slot.
	tag uint32
	// at is where the long key and then the folded bytes lie.
	at uint32
}

const (
	slotSize = 32
	longKey  = shortKey + 1
	intTag   = 1 << 8
	bytesTag = 1 << 9
	// firstSlots is small because clearing and scanning them is most of what a tiny task costs.
	firstSlots = 256
	// A table of more slots than this outgrows the caches, so it is better crowded than large.
	cachedSlots = 1 << 18
)

// A table folds values by key, with open addressing. When it is full, it passes everything on and starts again.
type table struct {
	fold Fold
	// emit takes folded bytes, and emitInt folded integers.
	emit    func(key, value []byte)
	emitInt func(key []byte, n int64)
	// disabled is set for good, while the table is empty, once folding has not shrunk the input. Its memory is then free.
	disabled bool

	memory []byte
	used   int
	slots  []slot
	// slotsAt is where slots lies in memory.
	slotsAt int
	shift   uint
	// keys counts the slots in use, and added the values that went into them.
	keys, added int
	// version grows whenever folded bytes leave their place, which outdates every Ref. It starts at 1.
	version uint64

	long longBatch

	acc []byte
	key [shortKey]byte
}

func newTable(memory []byte, fold Fold, emit func(key, value []byte), emitInt func(key []byte, n int64)) *table {
	t := &table{fold: fold, emit: emit, emitInt: emitInt, memory: memory}
	t.reset()
	return t
}

func (t *table) reset() {
	t.version++
	t.used, t.keys, t.added, t.slots = 0, 0, 0, nil
	t.resize(min(firstSlots, 1<<(bits.Len(uint(len(t.memory)/slotSize/2))-1)))
}

// The constants of hash, which table_sum_amd64.s uses too.
const firstSeed, secondSeed, spreader uint64 = 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb

func (s *slot) hash() uint64 {
	high, low := bits.Mul64(s.first^firstSeed, s.second^secondSeed)
	return (high ^ low) * spreader
}

func (s *slot) matches(other *slot) bool {
	return (s.first^other.first)|(s.second^other.second)|uint64(s.tag^other.tag) == 0
}

// setKey works in place, since copying a slot that has just been written stalls the processor.
func (s *slot) setKey(key []byte, kind uint32) {
	if len(key) > shortKey {
		s.first, s.second, s.tag = xxh3.Hash(key), uint64(len(key)), kind|longKey
		return
	}
	s.first, s.second = shortWords(key)
	s.tag = kind | uint32(len(key))
}

// stored is how many bytes of the key lie outside the slot.
func (s *slot) stored() int {
	if byte(s.tag) == longKey {
		return int(s.second)
	}
	return 0
}

// keyOf may return the table's own buffer.
func (t *table) keyOf(s *slot) []byte {
	if n := s.stored(); n > 0 {
		return t.memory[s.at:][:n]
	}
	le.PutUint64(t.key[:], s.first)
	le.PutUint64(t.key[8:], s.second)
	return t.key[:byte(s.tag)]
}

// find returns the slot that holds want's key, or else the free one where it belongs. key matters only if it is long.
func (t *table) find(want *slot, key []byte) *slot {
	for i := want.hash() >> t.shift; ; i = (i + 1) & uint64(len(t.slots)-1) {
		s := &t.slots[i]
		if s.tag == 0 || s.matches(want) && (len(key) <= shortKey || bytes.Equal(t.keyOf(s), key)) {
			return s
		}
	}
}

// store copies a slot's long key, and leaves room after it. It reports whether there was memory for that.
func (t *table) store(s *slot, key []byte, room int) bool {
	key = key[:s.stored()]
	if len(key)+room > len(t.memory)-t.used {
		return false
	}
	s.at = uint32(t.used)
	t.used += copy(t.memory[t.used:], key) + room
	return true
}

// filled must be called after a free slot is used, and may move every slot. The memory of old slots is not reused,
// so the table grows fourfold while it can.
func (t *table) filled() {
	t.keys++
	if t.keys == earlyCheck && barelyShrinks(t.added, t.keys) {
		t.flush()
		return
	}
	if t.keys <= len(t.slots)/2 || len(t.slots) > cachedSlots && t.keys < len(t.slots)/4*3 {
		return
	}
	spare := (len(t.memory) - t.used - cacheLine) / slotSize
	spare -= spare / 8
	switch {
	case spare >= 4*len(t.slots):
		t.resize(4 * len(t.slots))
	case spare >= 2*len(t.slots):
		t.resize(2 * len(t.slots))
	case t.keys >= len(t.slots)/4*3:
		t.flush()
	}
}

func (t *table) resize(size int) {
	old := t.slots
	start := (t.used + cacheLine - 1) &^ (cacheLine - 1)
	t.slotsAt = start
	t.used = start + size*slotSize
	t.slots = view[slot](t.memory[start:t.used])
	t.shift = uint(64 - bits.TrailingZeros(uint(size)))
	clear(t.slots)
	for some := range slices.Chunk(old, 64) {
		for used := usedSlots(some); used != 0; used &= used - 1 {
			s := &some[bits.TrailingZeros64(used)]
			i := int(s.hash() >> t.shift)
			for t.slots[i].tag != 0 {
				i = (i + 1) & (size - 1)
			}
			t.slots[i] = *s
		}
	}
}

// usedSlots sets a bit for each of up to 64 slots that is in use. A branch on each would be guessed wrong half of the time.
func usedSlots(slots []slot) (used uint64) {
	for i := range slots {
		_, inUse := bits.Sub64(0, uint64(slots[i].tag), 0)
		used |= inUse << (i & 63)
	}
	return used
}

// flush passes on all that the slots hold.
func (t *table) flush() {
	for some := range slices.Chunk(t.slots, 64) {
		for used := usedSlots(some); used != 0; used &= used - 1 {
			if s := &some[bits.TrailingZeros64(used)]; s.tag&intTag != 0 {
				t.emitInt(t.keyOf(s), s.n)
			} else {
				t.emit(t.keyOf(s), t.accOf(s))
			}
		}
	}
	if !t.disabled && !shrinksEnough(t.added, t.keys) {
		// Keys that wait in the batch still need empty slots to look at.
		t.disabled = true
		t.memory = make([]byte, 4*slotSize)
	}
	t.reset()
}
