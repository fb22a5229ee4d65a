package shuffle

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"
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
