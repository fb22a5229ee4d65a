package shuffle

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// A Multimap is the table of a hash join: Add to it, Finish it, and then Find each key's values in the order in which
// they came. It lies outside Go's heap. One that outgrows its memory moves to a mapped scratch file, and is only slower.
//
// Its memory holds the entries, and then an open-addressing index with a slot for each key.
//
//	entry  a link, the lengths of the key and the value as uvarints, the key, the value
//	slot   the low bits of the key's hash, and then the offset of its first entry
//
// An entry's link leads to the one that was added before it. Finish follows those, and makes each lead to the next of its key.
type Multimap struct {
	scratch string
	mapping []byte
	slots   []uint64
	// file is nil unless mapping has been full. It then has the first stored bytes, and mapping the next used.
	file         *ScratchFile
	stored, used int
	last         Entry
	entries      int
}

// An Entry is the place of a value in a Multimap. The zero Entry is none.
type Entry uint64

const (
	linkSize  = 5
	linkBits  = 8 * linkSize
	linkMask  = 1<<linkBits - 1
	indexWord = 8
	// probesAtOnce is how many cache misses overlap.
	probesAtOnce = 64
)

// NewMultimap returns an empty Multimap that may take so many bytes of memory.
func NewMultimap(memory int64, scratch string) (*Multimap, error) {
	unmap(swapIdle(nil)) // It was of a whole budget.
	mapping, err := reserve(int(max(memory, minSorting)))
	if err != nil {
		return nil, err
	}
	return &Multimap{scratch: scratch, mapping: mapping, used: 1}, nil
}

// Add copies a key and a value.
func (m *Multimap) Add(key, value []byte) error {
	at := m.stored + m.used
	most := linkSize + 2*binary.MaxVarintLen64 + len(key) + len(value)
	if at+most > linkMask {
		return fmt.Errorf("the join's table has passed %d bytes", at)
	}
	if most > len(m.mapping)-m.used {
		if err := m.spill(); err != nil {
			return err
		}
	}
	entry := le.AppendUint64(m.mapping[m.used:m.used], uint64(m.last))[:linkSize]
	entry = binary.AppendUvarint(binary.AppendUvarint(entry, uint64(len(key))), uint64(len(value)))
	entry = append(append(entry, key...), value...)
	m.last = Entry(at)
	m.entries++
	if most > len(m.mapping) {
		return m.store(entry) // append may have moved it to the heap.
	}
	m.used += len(entry)
	return nil
}

func (m *Multimap) spill() error {
	if m.file == nil {
		file, err := NewScratchFile(m.scratch)
		if err != nil {
			return err
		}
		m.file = &file
	}
	full := m.mapping[:m.used]
	m.used = 0
	return m.store(full)
}

func (m *Multimap) store(data []byte) error {
	_, err := m.file.WriteAt(data, int64(m.stored))
	m.stored += len(data)
	return err
}

// Finish builds the index.
func (m *Multimap) Finish() error {
	start := (m.stored + m.used + indexWord - 1) &^ (indexWord - 1)
	size := start + (m.entries+m.entries/2+1)*indexWord
	if m.file != nil || size > len(m.mapping) {
		if err := m.moveToFile(size); err != nil {
			return err
		}
	}
	m.used = size
	m.slots = view[uint64](m.mapping[start:size])
	for m.last != 0 {
		progress.Note()
		m.indexSome()
	}
	return nil
}

// moveToFile writes the index's zeros too, since a full disk is an error in a write but a crash in a mapping.
func (m *Multimap) moveToFile(size int) error {
	if err := m.spill(); err != nil {
		return err
	}
	clear(m.mapping)
	for m.stored < size {
		if err := m.store(m.mapping[:min(len(m.mapping), size-m.stored)]); err != nil {
			return err
		}
	}
	mapping, err := unix.Mmap(int(m.file.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return m.file.wrapError(err)
	}
	unmap(m.mapping)
	m.mapping = mapping
	return nil
}

// indexSome puts the last entries that have no slot yet before those of their keys that have.
func (m *Multimap) indexSome() {
	var entries [probesAtOnce]Entry
	var keys [probesAtOnce][]byte
	var hashes [probesAtOnce]uint64
	n := 0
	for ; n < probesAtOnce && m.last != 0; n++ {
		entries[n] = m.last
		keys[n], _, m.last = m.read(m.last)
	}
	m.fetchSlots(keys[:n], hashes[:n])
	for i, entry := range entries[:n] {
		slot := m.slotOf(keys[i], hashes[i])
		word := m.mapping[entry:]
		le.PutUint64(word, le.Uint64(word)&^linkMask|*slot&linkMask)
		*slot = hashes[i]<<linkBits | uint64(entry)
	}
}

// fetchSlots hashes keys, and starts to bring their home slots into the cache.
func (m *Multimap) fetchSlots(keys [][]byte, hashes []uint64) {
	var offsets [probesAtOnce]uint32
	for i, key := range keys {
		hashes[i] = xxh3.Hash(key)
		offsets[i] = uint32(m.home(hashes[i]) * indexWord) // Past 4 GiB this fetches in vain.
	}
	prefetch(m.mapping[m.used-len(m.slots)*indexWord:], offsets[:len(keys)])
}

func (m *Multimap) home(hash uint64) int {
	home, _ := bits.Mul64(hash, uint64(len(m.slots)))
	return int(home)
}

// candidate returns the first slot from i on that is empty, or has the low bits of hash.
func (m *Multimap) candidate(i int, hash uint64) int {
	for ; ; i++ {
		if i == len(m.slots) {
			i = 0
		}
		if slot := m.slots[i]; slot == 0 || (slot^hash<<linkBits)>>linkBits == 0 {
			return i
		}
	}
}

// slotOf returns a key's slot, or else the empty one that it would get.
func (m *Multimap) slotOf(key []byte, hash uint64) *uint64 {
	for i := m.home(hash); ; i++ {
		i = m.candidate(i, hash)
		if m.slots[i] == 0 || m.hasKey(Entry(m.slots[i]&linkMask), key) {
			return &m.slots[i]
		}
	}
}

func (m *Multimap) hasKey(e Entry, key []byte) bool {
	own, _, _ := m.read(e)
	return string(own) == string(key)
}

// Find sets found to the first entry of each key. Many keys at once are quicker, since their cache misses overlap.
func (m *Multimap) Find(keys [][]byte, found []Entry) {
	var hashes [probesAtOnce]uint64
	var offsets [2 * probesAtOnce]uint32
	for some := range slices.Chunk(keys, probesAtOnce) {
		m.fetchSlots(some, hashes[:])
		for i := range some {
			found[i] = Entry(m.slots[m.candidate(m.home(hashes[i]), hashes[i])] & linkMask)
			offsets[2*i], offsets[2*i+1] = uint32(found[i]), uint32(found[i])+cacheLine/2
		}
		prefetch(m.mapping, offsets[:2*len(some)])
		for i, key := range some {
			if found[i] != 0 && !m.hasKey(found[i], key) {
				found[i] = Entry(*m.slotOf(key, hashes[i]) & linkMask)
			}
		}
		found = found[len(some):]
	}
}

// Value returns an entry's value, which lasts until Close, and the next entry of its key.
func (m *Multimap) Value(e Entry) (value []byte, next Entry) {
	_, value, next = m.read(e)
	return value, next
}

func (m *Multimap) read(e Entry) (key, value []byte, link Entry) {
	rest := m.mapping[e:]
	word := le.Uint64(rest) // The index follows, so even the last entry has eight bytes.
	keyLength, valueLength := word>>linkBits&0xff, word>>(linkBits+8)&0xff
	if keyLength|valueLength < 0x80 {
		rest = rest[linkSize+2:]
	} else {
		var first, second int
		keyLength, first = binary.Uvarint(rest[linkSize:])
		valueLength, second = binary.Uvarint(rest[linkSize+first:])
		rest = rest[linkSize+first+second:]
	}
	return rest[:keyLength], rest[keyLength:][:valueLength], Entry(word & linkMask)
}

// Size is how many bytes a finished Multimap takes. It does not depend on its memory.
func (m *Multimap) Size() int64 { return int64(m.used) }

// Close frees the memory and any file.
func (m *Multimap) Close() {
	unmap(m.mapping)
	if m.file != nil {
		m.file.Close()
	}
	*m = Multimap{}
}
