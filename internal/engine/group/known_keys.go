package group

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// These bound the memory of knownKeys to a few megabytes.
const (
	maxKnownBits  = 18
	maxKnownCodes = 1 << 16
	maxKnownBytes = 1 << 20
)

// knownKeys finds a row's total from the dictionary codes of its key, which then needs neither encoding nor hashing.
// Each column numbers its distinct values, and those numbers, joined bit by bit, are an index into totals.
type knownKeys struct {
	columns []knownColumn
	totals  []shuffle.Ref
	// layout rises whenever the indexes come to mean other keys.
	layout int
	// bytes is roughly what the columns' maps take.
	bytes int
	// gaveUp is set for good once the keys have proved too many.
	gaveUp bool

	indexes []uint32
	key     []byte
}

type knownColumn struct {
	*model.SortColumn
	// byKey outlives dictionaries, since each row group has its own. Its numbers fit in bits.
	byKey map[string]uint32
	bits  int
	// shift is where they are in an index.
	shift int
	// byCode holds 1 more than the number of each code of dictionary, or 0 if no row has had it.
	dictionary *row.Dictionary
	byCode     []uint32
}

func newKnownKeys(key []*model.SortColumn) *knownKeys {
	k := &knownKeys{totals: make([]shuffle.Ref, 1)}
	for _, column := range key {
		k.columns = append(k.columns, knownColumn{SortColumn: column, byKey: map[string]uint32{}})
	}
	return k
}

// locate returns the index in k.totals of each row, whose first columns are the key. It returns nil if it cannot.
func (k *knownKeys) locate(batch *row.Batch) []uint32 {
	if k.gaveUp {
		return nil
	}
	k.indexes = slices.Grow(k.indexes[:0], batch.Len)[:batch.Len]
	clear(k.indexes)
	bits := 0
	for i := range k.columns {
		c := &k.columns[i]
		if c.shift != bits {
			c.shift = bits
			k.layout++
			clear(k.totals)
		}
		if !k.addColumn(c, &batch.Vectors[i]) {
			return nil
		}
		bits += c.bits
	}
	k.totals = append(k.totals, make([]shuffle.Ref, 1<<bits-len(k.totals))...)
	return k.indexes
}

// addColumn puts the number of each value into its row's index, and reports whether all have one.
func (k *knownKeys) addColumn(c *knownColumn, vector *row.Vector) bool {
	if vector.Dictionary == nil || vector.Dictionary.Size > maxKnownCodes {
		return false
	}
	if vector.Dictionary != c.dictionary {
		c.dictionary = vector.Dictionary
		c.byCode = append(c.byCode[:0], make([]uint32, c.dictionary.Size)...)
	}
	indexes, byCode, shift := k.indexes[:len(vector.Codes)], c.byCode, c.shift&31
	for i, code := range vector.Codes {
		if byCode[code] == 0 && !k.learn(c, code, vector.Values[i]) {
			return false
		}
		indexes[i] |= (byCode[code] - 1) << shift
	}
	return true
}

// learn gives a code the number of its value, and reports whether it could.
func (k *knownKeys) learn(c *knownColumn, code uint32, v row.Value) bool {
	const entryBytes = 32
	key, err := appendColumnKey(k.key[:0], c.SortColumn, v)
	if err != nil {
		return false
	}
	k.key = key
	number, known := c.byKey[string(key)]
	if !known {
		number = uint32(len(c.byKey))
		if number == 1<<c.bits {
			c.bits++
		}
		k.bytes += entryBytes + len(key)
		if k.bytes > maxKnownBytes || k.allBits() > maxKnownBits {
			k.gaveUp = true
			return false
		}
		c.byKey[string(key)] = number
	}
	c.byCode[code] = number + 1
	return true
}

func (k *knownKeys) allBits() (bits int) {
	for i := range k.columns {
		bits += k.columns[i].bits
	}
	return bits
}
