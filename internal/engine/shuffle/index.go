package shuffle

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// EmptySegment is the length of a segment without records, in a file that a Sorter wrote.
const EmptySegment = headerSize

// An index is some consecutive entries of a file's index.
type index struct {
	// start is where the file's index begins, and so where its segments end.
	start      int64
	partitions int
	// Partition first+i lies between bounds[i] and bounds[i+1].
	first  int
	bounds []int64
}

const boundSize = 8

func (x index) size() int64 { return boundSize * int64(len(x.bounds)) }

func (x index) find(partition int) (offset, length int64, ok bool) {
	if partition == model.AllPieces {
		length, _, ok = x.find(x.partitions - 1)
		return 0, length, ok
	}
	i := partition - x.first
	if i < 0 || i+1 >= len(x.bounds) {
		return 0, 0, false
	}
	return x.bounds[i], x.bounds[i+1] - x.bounds[i], true
}

// Locate finds a partition's segment in a shuffle file of the given size, with two small reads.
// In a step's output, the partition may be model.AllPieces.
func Locate(file io.ReaderAt, size int64, partition int) (offset, length int64, err error) {
	x, err := readIndex(file, size, partition, 1)
	offset, length, _ = x.find(partition)
	return offset, length, err
}

// readIndex reads at most so many entries, among them the one that a partition needs.
func readIndex(file io.ReaderAt, size int64, partition, entries int) (index, error) {
	partitions, err := readFooter(file, size)
	if err != nil {
		return index{}, err
	}
	if partition == model.AllPieces && partitions > 0 {
		partition = partitions - 1
	}
	if partition < 0 || partition >= partitions {
		return index{}, fmt.Errorf("the shuffle file has %d partitions, so none numbered %d", partitions, partition)
	}
	x := index{start: size - int64(partitions+1)*pairSize, partitions: partitions, first: partition - partition%entries}
	entries = min(entries, partitions-x.first)
	offset := x.start + int64(x.first)*pairSize
	pairs, err := readPairs(file, offset, entries)
	if err != nil {
		return index{}, fmt.Errorf("the shuffle file's index entry %d: %w", x.first, err)
	}
	x.bounds = make([]int64, entries+1)
	for i := range entries {
		start, length, ok := parsePair(pairs[i*pairSize:], offset+int64(i)*pairSize)
		switch {
		case !ok:
			err = errPair
		case start > uint64(x.start) || length > uint64(x.start)-start:
			err = errors.New("it points outside the file")
		case i > 0 && int64(start) != x.bounds[i]:
			err = errors.New("it does not follow the one before")
		}
		if err != nil {
			return index{}, fmt.Errorf("the shuffle file's index entry %d: %w", x.first+i, err)
		}
		x.bounds[i], x.bounds[i+1] = int64(start), int64(start+length)
	}
	return x, nil
}

var errPair = errors.New("it fails its checksum")

func readFooter(file io.ReaderAt, size int64) (partitions int, err error) {
	footer := size - pairSize
	pair, err := readPairs(file, footer, 1)
	if err != nil {
		return 0, fmt.Errorf("the shuffle file's footer: %w", err)
	}
	count, format, ok := parsePair(pair, footer)
	switch {
	case !ok:
		return 0, fmt.Errorf("the shuffle file's footer: %w", errPair)
	case format>>32 != magic || count > uint64(footer/pairSize):
		return 0, errors.New("not a shuffle file")
	case uint32(format) != formatVersion:
		return 0, fmt.Errorf("the shuffle file has format %d, and this program reads %d", uint32(format), formatVersion)
	}
	return int(count), nil
}

func readPairs(file io.ReaderAt, offset int64, count int) ([]byte, error) {
	if offset < 0 {
		return nil, io.ErrUnexpectedEOF
	}
	pairs := make([]byte, count*pairSize)
	if n, err := file.ReadAt(pairs, offset); n < len(pairs) {
		return nil, noEOF(err)
	}
	return pairs, nil
}
