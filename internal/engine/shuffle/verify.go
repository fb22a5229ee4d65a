package shuffle

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
)

// Verify reads a shuffle file or a step's output once, from start to end. It fails unless the file has that size, its
// blocks, index and footer are sound, and its records have that digest. It holds one buffer and the offset of each block.
func Verify(file io.Reader, size int64, digest uint64) error {
	v := verifier{from: bufio.NewReaderSize(file, int(min(size, writeSize))), size: size, cuts: []int64{0}}
	err := v.readBlocks()
	if err == nil {
		err = v.readIndex()
	}
	if err != nil {
		return fmt.Errorf("near byte %d of %d: %w", v.offset, size, noEOF(err))
	}
	if v.digest != digest {
		return fmt.Errorf("its records have the digest %016x, and not %016x", v.digest, digest)
	}
	return nil
}

type verifier struct {
	from         *bufio.Reader
	size, offset int64
	digest       uint64
	// segmented says that this is a shuffle file, which shows at the first empty block or at the second header.
	segmented bool
	// cuts are the offsets where a partition may end: after an empty block in a shuffle file, or else after any.
	cuts []int64
}

// readBlocks stops at the index, whose first entry is as long as a header but has another kind of checksum.
func (v *verifier) readBlocks() error {
	for block := 0; ; block++ {
		p, err := v.from.Peek(headerSize)
		if err != nil {
			return err
		}
		if _, _, ok := parsePair(p, v.offset); ok {
			return nil
		}
		head, ok := parseHeader(p, 0)
		if block == 0 && head.size == 0 || block == 1 && !ok {
			v.segmented, v.cuts = true, v.cuts[:1]
		}
		if v.segmented {
			head, ok = parseHeader(p, v.offset-v.cuts[len(v.cuts)-1])
		}
		if !ok {
			return errHeader
		}
		if err := v.readBlock(head); err != nil {
			return err
		}
		if !v.segmented || head.size == 0 {
			v.cuts = append(v.cuts, v.offset)
		}
	}
}

func (v *verifier) readBlock(head header) error {
	if _, err := v.take(headerSize); err != nil || head.size == 0 {
		return err
	}
	v.digest = head.addTo(v.digest)
	if head.framed {
		return eachFrame(head, v.take, func([]byte, int) error { return nil })
	}
	var sum xxh3.Hasher
	for left := int(head.size); left > 0; left -= blockSize {
		p, err := v.take(min(left, blockSize))
		if err != nil {
			return err
		}
		_, _ = sum.Write(p) // never fails
	}
	if sum.Sum64() != head.sum {
		return errBlock
	}
	return nil
}

func (v *verifier) readIndex() error {
	index := v.offset
	var partitions, end uint64
	for ; v.offset < v.size-pairSize; partitions++ {
		start, length, err := v.takePair()
		if err != nil {
			return err
		}
		cut, found := slices.BinarySearch(v.cuts, int64(start+length))
		if start != end || start+length < start || !found || v.segmented && uint64(cut) != partitions+1 {
			return fmt.Errorf("index entry %d does not match the blocks", partitions)
		}
		end += length
	}
	count, format, err := v.takePair()
	if err != nil {
		return err
	}
	if count != partitions || format != magic<<32|formatVersion || end != uint64(index) {
		return errors.New("the footer does not match the index")
	}
	_, err = v.from.Peek(1)
	switch {
	case err == nil:
		return errors.New("the file goes on after its footer")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (v *verifier) takePair() (a, b uint64, err error) {
	p, err := v.take(pairSize)
	if err != nil {
		return 0, 0, err
	}
	a, b, ok := parsePair(p, v.offset-pairSize)
	if !ok {
		return 0, 0, errors.New("the index fails its checksum")
	}
	return a, b, nil
}

// take returns the next n bytes, which are valid until the next read.
func (v *verifier) take(n int) ([]byte, error) {
	if int64(n) > v.size-v.offset {
		return nil, io.ErrUnexpectedEOF
	}
	p, err := v.from.Peek(n)
	if err != nil {
		return nil, err
	}
	v.offset += int64(n)
	_, err = v.from.Discard(n)
	return p, err
}
