package parquet

import (
	"bytes"
	"hash/maphash"
)

// maxDictionaryBytes is the size at which other writers give up too.
const maxDictionaryBytes = 1 << 20

// The seed keeps chosen values from colliding. It has no effect on a value's index.
var dictionarySeed = maphash.MakeSeed()

// A dictionaryBuilder numbers the distinct values of a column chunk, in the order in which they first come.
// Unlike a map, it allocates nothing for a value.
type dictionaryBuilder struct {
	// plain is the body of the dictionary page, and has count values.
	plain []byte
	count int
	// lookups counts the values that have been given an index.
	lookups int
	// slots is a hash table with linear probing. It is at most half full, and its size is a power of two.
	slots []dictionarySlot
}

type dictionarySlot struct {
	// start and end are the value's place in plain. end is 0 in a free slot.
	start, end uint32
	index      int32
}

func (d *dictionaryBuilder) heldBytes() int {
	const slotBytes = 12
	return len(d.plain) + len(d.slots)*slotBytes
}

// addPage appends the index of each of some PLAIN values. If they would make the dictionary too large, or hardly any
// value repeats, it is left with the values of earlier pages, and takes no more.
func (d *dictionaryBuilder) addPage(indexes []int32, plain []byte, width int) (_ []int32, gains bool) {
	sizeBefore, countBefore := len(d.plain), d.count
	for len(plain) > 0 {
		size := plainSize(plain, width)
		if 2*d.count >= len(d.slots) {
			d.grow()
		}
		slot := d.find(plain[:size])
		if slot.end == 0 {
			if len(d.plain)+size > maxDictionaryBytes {
				break
			}
			*slot = dictionarySlot{uint32(len(d.plain)), uint32(len(d.plain) + size), int32(d.count)}
			d.plain = append(d.plain, plain[:size]...)
			d.count++
		}
		indexes = append(indexes, slot.index)
		plain = plain[size:]
	}
	d.lookups += len(indexes)
	// Few repeats among the first thousands of values foretell many among the rest of the row group's.
	const oneRepeatIn = 32
	if len(plain) == 0 && (d.lookups-d.count)*oneRepeatIn >= d.lookups {
		return indexes, true
	}
	*d = dictionaryBuilder{plain: bytes.Clone(d.plain[:sizeBefore]), count: countBefore}
	return indexes, false
}

// find returns the slot that has the value, or else the free one where it belongs.
func (d *dictionaryBuilder) find(value []byte) *dictionarySlot {
	mask := uint64(len(d.slots) - 1)
	for i := maphash.Bytes(dictionarySeed, value); ; i++ {
		slot := &d.slots[i&mask]
		if slot.end == 0 || bytes.Equal(d.plain[slot.start:slot.end], value) {
			return slot
		}
	}
}

func (d *dictionaryBuilder) grow() {
	old := d.slots
	d.slots = make([]dictionarySlot, max(2*len(old), 8))
	for _, slot := range old {
		if slot.end != 0 {
			*d.find(d.plain[slot.start:slot.end]) = slot
		}
	}
}
