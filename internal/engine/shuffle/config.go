// Package shuffle sorts a map's records into a shuffle file, and merges such files for a reducer, within a memory
// budget. It also stores the output of a pipeline's step. It knows nothing of what keys mean, or of where files are kept.
//
// In a map, records pass through these parts of a Sorter:
//
//	hash table (with a Fold) → combiner (with a Combine) → sort buffer → spills in scratch → the shuffle file
//
// With neither a Fold nor a Combine, a repeatCounter comes first, so that identical records are sorted only once.
//
// A reducer reads its segment of every such file through Merge. Keys are ordered as bytes, and a key's values keep the
// order in which they were added. The same records and Config always give the same file, whatever its Limit.
package shuffle

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Config describes a Sorter. Merge uses only Memory, Limit, Scratch, and the last three fields.
type Config struct {
	// Partitions is how many segments the file has. Zero means one.
	Partitions int
	// Memory bounds the bytes that hold records. At most 4 GiB is used. It is exceeded only by buffers for I/O if it
	// is under 1 MiB, and by records so large that two do not fit.
	Memory int64
	// Limit, unless it is 0, is how much of Memory the machine can afford. It causes more spills, but unlike Memory
	// it has no effect on the file.
	Limit int64
	// Scratch is the directory for what does not fit in Memory. Its files have no names.
	Scratch string
	Fold    Fold
	// Partition chooses a key's partition. Nil means HashPartition.
	Partition func(key []byte) int
	// Combine replaces some sorted records with what it emits: any keys, in any order. A record
	// passes through it once or not at all. It may read in one goroutine and emit in another.
	Combine func(sorted *Stream, emit func(k, v []byte)) error
	// Compress has the file's blocks compressed, though not those of spills. It has no effect on the digest.
	Compress bool
	// OmitEmpty has Finish write nothing at all if there are no records.
	OmitEmpty bool
	// Sample, if set, is shown the first record and the size of each block that Merge reads from a segment.
	Sample func(segment int, key, value []byte, size int)
	// Repeated, if set, is shown each record that is stored once for several, and the bytes that this saves.
	Repeated func(key, value []byte, saved int64)
	// Filter, if set, is shown the keys of the merge in order. It says whether to keep each, and whether to go on.
	Filter func(key []byte) (keep, more bool)
}

func (c Config) affordable() int64 {
	if c.Limit > 0 {
		return min(c.Memory, c.Limit)
	}
	return c.Memory
}

// A Fold merges the values of a key as they arrive. Several may be left, so a reducer must fold them again.
// With Int set, the order between a key's integers and its other values is not kept.
type Fold struct {
	// Int folds the values given to AddInt.
	Int IntOp
	// Bytes folds all other values. acc starts as a key's first value, and may be changed or appended to.
	Bytes func(key, acc, value []byte) ([]byte, error)
}

// An IntOp folds integers. Zero means none.
type IntOp int

// The operations. A sum that would overflow is left as several values.
const (
	IntSum IntOp = iota + 1
	IntMin
	IntMax
)

// HashPartition decides which part a key ends up in, so its results must never change.
func HashPartition(key []byte, partitions int) int {
	partition, _ := bits.Mul64(xxh3.Hash(key), uint64(partitions))
	return int(partition)
}
