package task

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// prefixKeyLines sorts lines by their first field or as a whole, which most jobs do. It makes the same records as
// the lines layout, but without its chain of calls, which costs a short line more than sorting it does.
type prefixKeyLines struct {
	sorter    *shuffle.Sorter
	wholeLine bool
}

func (b *prefixKeyLines) addBlock(block []byte) {
	for len(block) > 0 {
		tab, end := 0, 0
		if b.wholeLine {
			end = bytes.IndexByte(block, '\n')
			tab = end
		} else {
			tab, end = cutLine(block)
		}
		b.sorter.Add(block[:tab], block[tab:end])
		block = block[end+1:]
	}
}

// cutLine returns where the first field and the first line end. A short line needs no call.
func cutLine(block []byte) (tab, end int) {
	if len(block) >= 16 {
		low, high := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint64(block[8:])
		if ends := firstMatch(low, high, '\n'); ends != 0 {
			return bits.TrailingZeros64(ends | firstMatch(low, high, '\t')), bits.TrailingZeros64(ends)
		}
	}
	end = bytes.IndexByte(block, '\n')
	tab = bytes.IndexByte(block[:end], '\t')
	if tab < 0 {
		tab = end
	}
	return tab, end
}

// firstMatch returns a mask whose lowest bit is the index of the first b among 16 bytes. Higher bits may be wrong.
func firstMatch(low, high, b uint64) uint64 {
	const ones, tops, gather = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	low, high = low^b*ones, high^b*ones
	return (low-ones)&^low&tops*gather>>56 | (high-ones)&^high&tops*gather>>56<<8
}
