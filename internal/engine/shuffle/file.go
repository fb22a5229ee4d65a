package shuffle

import (
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A shuffle file is a segment for each partition, an index entry for each, and a footer. Entries and the footer have
// one shape: two little-endian words and their checksum, which is seeded with their offset in the file.
//
//	entry   the segment's offset, its length
//	footer  the number of partitions, magic<<32 | formatVersion
const (
	// model.SpecFormat must rise with formatVersion, so that a program of another is refused before it writes a file.
	formatVersion = 1
	magic         = 0x46485353 // "SSHF"
	pairSize      = 24
)

// A Summary describes a shuffle file.
type Summary struct {
	Size int64
	// Digest covers the records as they were folded or counted, their order and their partitions.
	Digest uint64
	// Records counts those in the file, and Spills the runs that were written to scratch.
	Records, Spills int64
}

func (w *blockWriter) finishFile(partitions int) (Summary, error) {
	w.moveTo(partitions)
	pair := make([]byte, pairSize)
	writePair := func(a, b uint64) {
		le.PutUint64(pair, a)
		le.PutUint64(pair[8:], b)
		le.PutUint64(pair[16:], xxh3.HashSeed(pair[:16], uint64(w.offset())))
		w.write(pair)
	}
	var start int64
	for _, end := range w.ends {
		writePair(uint64(start), uint64(end-start))
		start = end
	}
	writePair(uint64(partitions), magic<<32|formatVersion)
	err := w.close()
	return Summary{Size: w.written, Digest: w.digest, Records: w.records}, err
}

// Locate finds a partition's segment in a shuffle file of the given size, with a few small reads.
// In a step's output, the partition may be model.AllPieces.
func Locate(file io.ReaderAt, size int64, partition int) (offset, length int64, err error) {
	footer := size - pairSize
	partitions, format, err := readPair(file, footer)
	switch {
	case err != nil:
		return 0, 0, fmt.Errorf("the shuffle file's footer: %w", err)
	case format>>32 != magic || partitions > uint64(footer/pairSize):
		return 0, 0, errors.New("not a shuffle file")
	case uint32(format) != formatVersion:
		return 0, 0, fmt.Errorf("the shuffle file has format %d, and this program reads %d", uint32(format), formatVersion)
	case partition == model.AllPieces && partitions > 0:
		length, _, err = Locate(file, size, int(partitions)-1)
		return 0, length, err
	case uint64(partition) >= partitions:
		return 0, 0, fmt.Errorf("the shuffle file has %d partitions, so none numbered %d", partitions, partition)
	}
	index := footer - int64(partitions)*pairSize
	start, n, err := readPair(file, index+int64(partition)*pairSize)
	if err == nil && (start > uint64(index) || n > uint64(index)-start) {
		err = errors.New("it points outside the file")
	}
	if err != nil {
		return 0, 0, fmt.Errorf("the shuffle file's index entry %d: %w", partition, err)
	}
	return int64(start), int64(n), nil
}

func readPair(file io.ReaderAt, offset int64) (a, b uint64, err error) {
	if offset < 0 {
		return 0, 0, io.ErrUnexpectedEOF
	}
	pair := make([]byte, pairSize)
	if n, err := file.ReadAt(pair, offset); n < pairSize {
		return 0, 0, noEOF(err)
	}
	a, b, ok := parsePair(pair, offset)
	if !ok {
		return 0, 0, errors.New("it fails its checksum")
	}
	return a, b, nil
}

func parsePair(pair []byte, offset int64) (a, b uint64, ok bool) {
	return le.Uint64(pair), le.Uint64(pair[8:]), le.Uint64(pair[16:]) == xxh3.HashSeed(pair[:16], uint64(offset))
}

// noEOF is for a read of bytes that must be there.
func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
