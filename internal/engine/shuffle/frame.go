package shuffle

import (
	"errors"
	"slices"

	"github.com/pierrec/lz4/v4"
	"github.com/zeebo/xxh3"
)

// In a compressed file, each block's header is marked as framed but otherwise describes the records as before, so the
// digest is the same. The records follow in frames of frameSize, so that a huge one need not be held twice:
//
//	the length of the stored bytes (4 bytes), their checksum (8), the stored bytes
//
// Those are one LZ4 block or, if there are as many as the frame stands for, the records as they are. LZ4 costs about
// as much as S2 to write, and the least to read, which a kept file is many times.
const (
	frameSize       = 128 << 10
	frameHeaderSize = 12
	// maxRatio is the most that LZ4 can shrink anything.
	maxRatio = 255
	// After patience frames in a row that did not shrink, a compressor tries only one in retryEvery.
	patience, retryEvery = 4, 16
)

// frameCheck ties a frame to its block and to its place there, so that Verify need not decompress it.
func frameCheck(stored []byte, blockSum uint64, at int) uint64 {
	return xxh3.HashSeed(stored, blockSum+uint64(at))
}

// A compressor makes the frames of one file.
type compressor struct {
	lz4           lz4.Compressor
	plain, packed [frameSize]byte
	// misses counts the frames since the last one that shrank.
	misses int
}

// compressorIf returns nil for a file that is not to be compressed.
func compressorIf(compress bool) *compressor {
	if !compress {
		return nil
	}
	return new(compressor)
}

// writeFrames stores a block whose records are the parts, one after another. It copies each frame before it writes it,
// so a block of one frame may lie in the very buffer that write fills.
func (c *compressor) writeFrames(write func([]byte), sum uint64, parts ...[]byte) {
	at, held := 0, 0
	for _, part := range parts {
		for len(part) > 0 {
			if held == frameSize {
				c.writeFrame(write, sum, at, c.plain[:])
				at, held = at+frameSize, 0
			}
			n := copy(c.plain[held:], part)
			part, held = part[n:], held+n
		}
	}
	c.writeFrame(write, sum, at, c.plain[:held])
}

func (c *compressor) writeFrame(write func([]byte), sum uint64, at int, plain []byte) {
	stored := c.shrink(plain)
	var head [frameHeaderSize]byte
	le.PutUint32(head[:], uint32(len(stored)))
	le.PutUint64(head[4:], frameCheck(stored, sum, at))
	write(head[:])
	write(stored)
}

// shrink returns plain itself unless it can save a sixteenth, which is worth the time of its readers.
func (c *compressor) shrink(plain []byte) []byte {
	if c.misses < patience || c.misses%retryEvery == 0 {
		room := len(plain) - len(plain)/16 - 1
		n, err := c.lz4.CompressBlock(plain, c.packed[:room:room])
		if n > 0 && err == nil { // Its only error is lack of room.
			c.misses = 0
			return c.packed[:n]
		}
	}
	c.misses++
	return plain
}

// A takeFunc returns a file's next n bytes, which are valid until it is called again.
type takeFunc func(n int) ([]byte, error)

// eachFrame gives use the stored bytes of each of a block's frames, once they have passed their checksum, and the size
// that they stand for.
func eachFrame(h header, take takeFunc, use func(stored []byte, size int) error) error {
	for at := 0; at < int(h.size); at += frameSize {
		p, err := take(frameHeaderSize)
		if err != nil {
			return err
		}
		size, length, check := min(int(h.size)-at, frameSize), le.Uint32(p), le.Uint64(p[4:])
		if length > uint32(size) {
			return errBlock
		}
		stored, err := take(int(length))
		if err != nil {
			return err
		}
		if frameCheck(stored, h.sum, at) != check {
			return errBlock
		}
		if err := use(stored, size); err != nil {
			return err
		}
	}
	return nil
}

// decompress returns a framed block's records, in buf if they fit. Memory follows the frames that arrive and are sound.
func decompress(buf []byte, h header, take takeFunc) ([]byte, error) {
	buf = buf[:0]
	err := eachFrame(h, take, func(stored []byte, size int) error {
		if len(stored) == size {
			buf = append(buf, stored...)
			return nil
		}
		start, end := len(buf), len(buf)+size
		buf = slices.Grow(buf, size)[:end]
		n, err := lz4.UncompressBlock(stored, buf[start:end:end])
		if n != size || err != nil {
			return errors.New("a block cannot be decompressed")
		}
		return nil
	})
	return buf, err
}
