package compression

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// hadoopHeaderSize covers the size of a block and that of its first chunk.
const hadoopHeaderSize = 8

var errChunkSize = errors.New("a chunk does not fit its block")

// hadoopBlocks reads the framing of Hadoop's SnappyCodec and Lz4Codec. A block is its decompressed size, and then
// chunks until that size is reached. A chunk is its stored size and its bytes. Sizes are big-endian, of 32 bits.
type hadoopBlocks struct {
	stored *bufio.Reader
	// decode decompresses a chunk to at most limit bytes, in buf if that has room.
	decode func(buf, chunk []byte, limit int) ([]byte, error)

	chunk       bytes.Buffer
	buf, unread []byte
	leftInBlock uint32
}

func (h *hadoopBlocks) Read(p []byte) (int, error) {
	for len(h.unread) == 0 {
		if err := h.readChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

// readChunk returns io.EOF only between blocks.
func (h *hadoopBlocks) readChunk() error {
	for h.leftInBlock == 0 {
		if err := binary.Read(h.stored, binary.BigEndian, &h.leftInBlock); err != nil {
			return err
		}
	}
	var size uint32
	if err := binary.Read(h.stored, binary.BigEndian, &size); err != nil {
		return midStream(err)
	}
	if !chunkFits(size, h.leftInBlock) {
		return errChunkSize
	}
	h.chunk.Reset()
	if _, err := io.CopyN(&h.chunk, h.stored, int64(size)); err != nil {
		return midStream(err)
	}
	text, err := h.decode(h.buf, h.chunk.Bytes(), int(min(h.leftInBlock, maxWindow)))
	if err != nil {
		return err
	}
	h.buf, h.unread = text, text
	h.leftInBlock -= uint32(len(text))
	return nil
}

// chunkFits allows for the most that either codec expands what it cannot compress, which is Snappy's sixth.
func chunkFits(chunk, block uint32) bool {
	return chunk > 0 && chunk <= maxWindow && int64(chunk) <= int64(block)+int64(block)/6+32
}

// mayBeHadoopBlocks is for a file whose suffix suggests them. An empty part is one block of size 0.
func mayBeHadoopBlocks(head []byte) bool {
	if len(head) < hadoopHeaderSize {
		return startsWith(head, "\x00")
	}
	const largestChunk = 16 << 20 // Hadoop's default is 256 KiB.
	block, chunk := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	return block == 0 || block <= math.MaxInt32 && chunk < largestChunk && chunkFits(chunk, block)
}

// isHadoopBlocks is for a file with no such suffix, and so looks into the first chunk too.
func isHadoopBlocks(head []byte) bool {
	// One large write makes a block of several chunks.
	const usualChunk, largestBlock = 256 << 10, 16 << 20
	if len(head) <= hadoopHeaderSize || !mayBeHadoopBlocks(head) {
		return false
	}
	block := int(binary.BigEndian.Uint32(head))
	chunk := head[hadoopHeaderSize:]
	if block == 0 || block > largestBlock || binary.BigEndian.Uint32(head[4:]) > usualChunk {
		return false
	}
	snappySize, _ := binary.Uvarint(chunk)
	fillsChunk := snappySize > usualChunk/2 && snappySize <= uint64(min(block, usualChunk))
	return snappySize == uint64(block) || fillsChunk || beginsLZ4(chunk, block)
}

// beginsLZ4 checks a chunk's first sequence: some literals, and then either the end or a match within those literals.
func beginsLZ4(chunk []byte, size int) bool {
	literals := int(chunk[0] >> 4)
	at := 1
	for more := literals == 15; more && at < len(chunk); at++ {
		literals += int(chunk[at])
		more = chunk[at] == 255
	}
	at += literals
	if at+2 > len(chunk) {
		return literals == size || literals >= 15 && literals < size
	}
	offset := int(binary.LittleEndian.Uint16(chunk[at:]))
	return literals == size || offset > 0 && offset <= literals
}

func decodeSnappyChunk(buf, chunk []byte, limit int) ([]byte, error) {
	size, err := s2.DecodedLen(chunk)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, errChunkSize
	}
	return s2.Decode(buf[:cap(buf)], chunk)
}

func decodeLZ4Chunk(buf, chunk []byte, limit int) ([]byte, error) {
	const bestRatio = 255
	limit = min(limit, bestRatio*len(chunk))
	buf = slices.Grow(buf[:0], limit)[:limit]
	n, err := lz4.UncompressBlock(chunk, buf)
	if err != nil {
		return nil, err
	}
	return buf[:n], nil
}
