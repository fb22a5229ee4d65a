package shuffle

import (
	"math"
	"math/bits"
)

// A player is a reader's place in a merge as one number of 128 bits: the first 14 bytes of its key, the key's length,
// and the reader's index. Where many readers hold the same keys, as after a word count's maps, most comparisons are
// ties. This number settles them with no branch and no look at the keys, and in favour of the earlier reader.
type player struct{ high, low uint64 }

const (
	playerBytes = 14
	// readerBits leaves room for maxFanIn readers and more, and five bits for the length.
	readerBits = 11
	// longPlayer is the length of every key that a player cannot hold, and absent that of no key.
	longPlayer, absent = playerBytes + 1, 31

	_ = uint(1<<readerBits - 1 - maxFanIn)
)

func playerFor(key []byte, reader int) player {
	var first, second uint64
	if head := key[:min(len(key), playerBytes)]; loadable(head) {
		first, second = loadWords(head)
	} else {
		first, second = shortWords(head)
	}
	return player{bits.ReverseBytes64(first), bits.ReverseBytes64(second) | uint64(min(len(key), longPlayer)<<readerBits|reader)}
}

// absentPlayer stands for a reader that has nothing more in this partition, and loses to all that have.
func absentPlayer(reader int) player {
	return player{math.MaxUint64, math.MaxUint64&^(1<<readerBits-1) | uint64(reader)}
}

func (p player) reader() int { return int(p.low & (1<<readerBits - 1)) }

func (p player) length() uint64 { return p.low >> readerBits & absent }

// before returns 1 if p is the smaller number, or else 0.
func (p player) before(other player) uint64 {
	_, borrow := bits.Sub64(p.low, other.low, 0)
	_, borrow = bits.Sub64(p.high, other.high, borrow)
	return borrow
}

// undecided reports whether both keys are long, and agree as far as the players hold them.
func (p player) undecided(other player) bool {
	return (p.high^other.high)|(p.low^other.low)>>readerBits|(p.length()^longPlayer) == 0
}
