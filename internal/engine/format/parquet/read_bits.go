package parquet

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	errValuesEnd = errors.New("a page has fewer values than it claims")
	errDelta     = errors.New("a page's delta encoding is invalid")
)

// unpack fills dst with numbers of width bits, from a bit of data on, lowest bit first. data must hold them.
func unpack[T uint32 | int64](dst []T, data []byte, bit, width uint) {
	const mostInOneLoad = 64 - 7
	mask := uint64(1)<<width - 1
	i := 0
	if width <= mostInOneLoad {
		for ; i < len(dst) && bit/8+8 <= uint(len(data)); i++ {
			dst[i] = T(binary.LittleEndian.Uint64(data[bit/8:]) >> (bit % 8) & mask)
			bit += width
		}
	}
	for ; i < len(dst); i++ {
		var padded [9]byte
		copy(padded[:], data[bit/8:])
		dst[i] = T((binary.LittleEndian.Uint64(padded[:])>>(bit%8) | uint64(padded[8])<<(64-bit%8)) & mask)
		bit += width
	}
}

// A runDecoder reads levels or dictionary indexes: runs that either repeat a number, or pack several.
type runDecoder struct {
	data  []byte
	width uint
	// left counts the rest of the current run.
	left   int
	packed bool
	// bit is where in data the next packed number, or else the next run, starts.
	bit   uint
	value uint32
}

// oldPackedRun reads count numbers in the encoding BIT_PACKED, which puts the highest bit first.
// It returns them as one run in today's order.
func oldPackedRun(data []byte, width uint, count int) runDecoder {
	dst := make([]byte, len(data))
	for from := range uint(count) * width {
		to := from - from%width + width - 1 - from%width
		bit := data[from/8] >> (7 - from%8) & 1
		dst[to/8] |= bit << (to % 8)
	}
	return runDecoder{data: dst, width: width, left: count, packed: true}
}

func (d *runDecoder) read(dst []uint32) error {
	for len(dst) > 0 {
		if d.left == 0 && !d.startRun() {
			return errValuesEnd
		}
		part := dst[:min(len(dst), d.left)]
		if d.packed {
			end := d.bit + uint(len(part))*d.width
			if end > 8*uint(len(d.data)) {
				return errValuesEnd
			}
			unpack(part, d.data, d.bit, d.width)
			d.bit = end
		} else {
			value := d.value
			for i := range part {
				part[i] = value
			}
		}
		d.left -= len(part)
		dst = dst[len(part):]
	}
	return nil
}

// passRepeats moves past the next n numbers if they are one run of a value, and reports whether it did.
func (d *runDecoder) passRepeats(value uint32, n int) bool {
	if d.packed || d.value != value || d.left < n {
		return false
	}
	d.left -= n
	return true
}

func (d *runDecoder) startRun() bool {
	head, size := binary.Uvarint(d.data[d.bit/8:])
	if size <= 0 || head > math.MaxUint32 {
		return false
	}
	d.bit += 8 * uint(size)
	d.left, d.packed = int(head>>1), head&1 == 1
	if d.packed {
		d.left *= 8
		return true
	}
	var value [4]byte
	width := (d.width + 7) / 8
	if uint(copy(value[:width], d.data[d.bit/8:])) < width {
		return false
	}
	d.value = binary.LittleEndian.Uint32(value[:])
	d.bit += 8 * width
	return true
}

// A deltaDecoder reads DELTA_BINARY_PACKED: a first number, and then blocks of differences. A block has the least of
// its differences, and miniblocks that pack what each has more than that.
type deltaDecoder struct {
	// rest follows the current miniblock.
	rest []byte
	// left counts the numbers that have not been read.
	left                      int
	miniblocks, miniblockSize int
	// narrow says that the numbers have 32 bits, and wrap around accordingly.
	narrow, started bool
	last, least     int64
	// widths has the bit width of each of the block's miniblocks to come.
	widths []byte

	miniblock     []byte
	bit, width    uint
	miniblockLeft int
}

// newDeltaDecoder starts on data that holds at most so many numbers.
func newDeltaDecoder(data []byte, most int, narrow bool) (*deltaDecoder, error) {
	const maxBlockSize = 1 << 16
	t := thriftReader{rest: data} // The header's numbers are written like Thrift's.
	blockSize, miniblocks, count, first := t.uvarint(), t.uvarint(), t.uvarint(), t.varint()
	if t.err != nil || blockSize > maxBlockSize || miniblocks == 0 || miniblocks > blockSize || blockSize%(8*miniblocks) != 0 || count > uint64(most) {
		return nil, errDelta
	}
	return &deltaDecoder{
		rest: t.rest, left: int(count), miniblocks: int(miniblocks), miniblockSize: int(blockSize / miniblocks), narrow: narrow, last: first,
	}, nil
}

func (d *deltaDecoder) read(dst []int64) error {
	if len(dst) > d.left {
		return errValuesEnd
	}
	d.left -= len(dst)
	rest := dst
	if !d.started && len(dst) > 0 {
		d.started = true
		dst[0], rest = d.last, dst[1:]
	}
	for len(rest) > 0 {
		if d.miniblockLeft == 0 && !d.startMiniblock() {
			return errDelta
		}
		part := rest[:min(len(rest), d.miniblockLeft)]
		end := d.bit + uint(len(part))*d.width
		if end > 8*uint(len(d.miniblock)) {
			return errValuesEnd
		}
		unpack(part, d.miniblock, d.bit, d.width)
		last := d.last
		for i, more := range part {
			last += d.least + more
			part[i] = last
		}
		d.last, d.bit = last, end
		d.miniblockLeft -= len(part)
		rest = rest[len(part):]
	}
	if d.narrow {
		for i, n := range dst {
			dst[i] = int64(int32(n))
		}
	}
	return nil
}

func (d *deltaDecoder) startMiniblock() bool {
	if len(d.widths) == 0 {
		t := thriftReader{rest: d.rest}
		d.least = t.varint()
		d.widths = t.cut(uint64(d.miniblocks))
		d.rest = t.rest
		if t.err != nil {
			return false
		}
	}
	d.width, d.widths = uint(d.widths[0]), d.widths[1:]
	d.miniblock, d.bit, d.miniblockLeft = d.rest, 0, d.miniblockSize
	d.rest = d.rest[min(d.miniblockSize*int(d.width)/8, len(d.rest)):]
	return d.width <= 64
}

// scan returns the largest of the numbers, and the bytes that follow them. It works on a copy of the decoder.
func (d deltaDecoder) scan() (largest int64, after []byte, err error) {
	var numbers [128]int64
	for d.left > 0 {
		part := numbers[:min(len(numbers), d.left)]
		if err := d.read(part); err != nil {
			return 0, nil, err
		}
		for _, n := range part {
			largest = max(largest, n)
		}
	}
	return largest, d.rest, nil
}
