package shuffle

import (
	"math"
	"math/bits"
)

// A mergeKey orders the readers of a merge by one number of 128 bits: the first 14 bytes of a reader's current key,
// the key's length, and the reader's index. Where many readers hold the same keys, as after a word count's maps, most
// comparisons are ties. This number breaks them in favour of the earlier reader, with no branch and no look at the keys.
type mergeKey struct{ high, low uint64 }

const (
	mergeKeyBytes = 14
	// readerBits leaves room for maxFanIn readers and more, and five bits for the length.
	readerBits = 11
	// longMergeKey is the length of every key that a mergeKey cannot hold. absent is the length if there is no key.
	longMergeKey = mergeKeyBytes + 1
	absent       = 31

	_ = uint(1<<readerBits - 1 - maxFanIn)
)

func mergeKeyOf(key []byte, reader int) mergeKey {
	var first, second uint64
	if head := key[:min(len(key), mergeKeyBytes)]; loadable(head) {
		first, second = loadWords(head)
	} else {
		first, second = shortWords(head)
	}
	return mergeKey{bits.ReverseBytes64(first), bits.ReverseBytes64(second) | uint64(min(len(key), longMergeKey)<<readerBits|reader)}
}

// absentMergeKey stands for a reader that has nothing more in this partition, and loses to all that have.
func absentMergeKey(reader int) mergeKey {
	return mergeKey{math.MaxUint64, math.MaxUint64&^(1<<readerBits-1) | uint64(reader)}
}

func (p mergeKey) reader() int { return int(p.low & (1<<readerBits - 1)) }

func (p mergeKey) length() uint64 { return p.low >> readerBits & absent }

// before returns 1 if p is the smaller number, or else 0.
func (p mergeKey) before(other mergeKey) uint64 {
	_, borrow := bits.Sub64(p.low, other.low, 0)
	_, borrow = bits.Sub64(p.high, other.high, borrow)
	return borrow
}

// undecided reports whether both keys are long, and agree as far as the mergeKeys hold them.
func (p mergeKey) undecided(other mergeKey) bool {
	return (p.high^other.high)|(p.low^other.low)>>readerBits|(p.length()^longMergeKey) == 0
}
