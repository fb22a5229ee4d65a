package parquet

import (
	"bytes"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// maxDictionaryBytes is the size at which other writers give up too.
const maxDictionaryBytes = 1 << 20

// The seed keeps chosen values from colliding. It has no effect on a value's index.
var dictionarySeed = rand.Uint64()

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
	// hash spares a look at most values that differ. It is never 0, except in a free slot.
	hash uint32
	// start is the value's place in plain.
	start uint32
	index int32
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
		hash := uint32(xxh3.HashSeed(plain[:size], dictionarySeed)) | 1<<31
		slot := d.find(hash, plain[:size])
		if slot.hash == 0 {
			if len(d.plain)+size > maxDictionaryBytes {
				break
			}
			*slot = dictionarySlot{hash, uint32(len(d.plain)), int32(d.count)}
			d.plain = append(d.plain, plain[:size]...)
			d.count++
		}
		indexes = append(indexes, slot.index)
		plain = plain[size:]
	}
	d.lookups += len(indexes)
	// The bar is low, since some repeats among the first thousands of values foretell many among the rest.
	const oneRepeatIn = 8
	if len(plain) == 0 && (d.lookups-d.count)*oneRepeatIn >= d.lookups {
		return indexes, true
	}
	*d = dictionaryBuilder{plain: bytes.Clone(d.plain[:sizeBefore]), count: countBefore}
	return indexes, false
}

// find returns the slot that has the value, or else the free one where it belongs.
func (d *dictionaryBuilder) find(hash uint32, value []byte) *dictionarySlot {
	for i := hash; ; i++ {
		slot := &d.slots[i&uint32(len(d.slots)-1)]
		// No PLAIN value is the start of another.
		if slot.hash == 0 || slot.hash == hash && bytes.HasPrefix(d.plain[slot.start:], value) {
			return slot
		}
	}
}

func (d *dictionaryBuilder) grow() {
	old := d.slots
	d.slots = make([]dictionarySlot, max(2*len(old), 8))
	mask := uint32(len(d.slots) - 1)
	for _, slot := range old {
		if slot.hash == 0 {
			continue
		}
		i := slot.hash & mask
		for d.slots[i].hash != 0 {
			i = (i + 1) & mask
		}
		d.slots[i] = slot
	}
}
