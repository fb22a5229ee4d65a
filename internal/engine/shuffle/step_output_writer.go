package shuffle

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

// The output of a pipeline's step is stored with a shuffle file's index, so it is found and fetched in the same way.
// Its partitions are consecutive pieces of the lines, and the last is a sample of them.
//
// Its block headers differ from a shuffle file's. Where the pieces end is known only when the file is finished, so a
// header's checksum cannot cover its offset. Instead the partition field holds the block's serial number. The
// largestRecord field holds how often the block's lines were halved, which is 0 except in the sample.
const linesBlockSize = 64 << 10

// A StepOutputWriter writes a step's output. The file depends on the bytes written, and not on how they are divided.
type StepOutputWriter struct {
	out       blockWriter
	pieces    int
	pieceSize int64
	// block is the start of the next one, and ends holds where each earlier one ends in the file.
	block []byte
	ends  []int64
	// plainEnds is what ends would be without compression. The pieces are cut by it, so that they are the same either way.
	plainEnds []int64
	plainSize int64
	sample    lineSample
}

// NewStepOutputWriter cuts at most so many pieces, of at least pieceSize, and keeps a sample of about sampleSize.
func NewStepOutputWriter(to io.Writer, pieces int, pieceSize int64, sampleSize int, compress bool) *StepOutputWriter {
	return &StepOutputWriter{
		out:    blockWriter{to: to, buf: make([]byte, writerSpace), compressor: compressorIf(compress)},
		pieces: pieces, pieceSize: max(pieceSize, 1), sample: lineSample{size: sampleSize},
	}
}

func (w *StepOutputWriter) Write(p []byte) (int, error) {
	for rest := p; ; {
		short := min(max(int(min(w.pieceSize, linesBlockSize))-1-len(w.block), 0), len(rest))
		i := bytes.IndexByte(rest[short:], '\n')
		if i < 0 {
			w.block = append(w.block, rest...)
			return len(p), w.out.err
		}
		block := rest[:short+i+1]
		rest = rest[len(block):]
		if len(w.block) > 0 {
			block = append(w.block, block...)
			w.block = block[:0]
		}
		w.addLines(block)
	}
}

func (w *StepOutputWriter) addLines(lines []byte) {
	if len(lines) > 0 {
		w.sample.offer(lines)
		w.putBlock(lines, 0)
		w.plainSize += int64(headerSize + len(lines))
		w.ends, w.plainEnds = append(w.ends, w.out.offset()), append(w.plainEnds, w.plainSize)
	}
}

func (w *StepOutputWriter) putBlock(lines []byte, halvings int) {
	if len(lines) > maxRecord {
		w.out.err = fmt.Errorf("a line of about %d bytes is over the limit of %d", len(lines), maxRecord)
		return
	}
	var head [headerSize]byte
	h := header{xxh3.Hash(lines), uint32(len(lines)), uint32(len(w.ends)), uint32(halvings), w.out.compressor != nil}
	h.put(head[:], 0)
	w.out.digest = h.addTo(w.out.digest)
	w.out.write(head[:])
	w.out.writeRecords(h.sum, lines)
}

// Finish writes the sample and the index, after the last line.
func (w *StepOutputWriter) Finish() (Summary, error) {
	w.addLines(w.block)
	total := w.plainSize
	share := max((total+int64(w.pieces)-1)/int64(w.pieces), w.pieceSize)
	for piece := range int64(w.pieces) {
		end := w.out.offset()
		if share < total {
			if i, _ := slices.BinarySearch(w.plainEnds, (piece+1)*share); i < len(w.ends) {
				end = w.ends[i]
			}
		}
		w.out.ends = append(w.out.ends, end)
	}
	if len(w.sample.lines) > 0 {
		w.putBlock(w.sample.lines, w.sample.halvings)
	}
	w.out.ends = append(w.out.ends, w.out.offset())
	return w.out.finishFile(len(w.out.ends))
}

// A lineSample holds about one in 2^halvings of the lines that it was offered, the same on every run. It skips the
// others unread, so it is cheap enough for every step to keep one, in case the next step wants a total order.
type lineSample struct {
	size     int
	lines    []byte
	count    int
	halvings int
	// skip is how many bytes to pass over before the next line is taken, and mean the average length of a line.
	skip, mean int64
	random     rand.PCG
}

func (s *lineSample) offer(block []byte) {
	for s.skip < int64(len(block)) {
		if s.skip > 0 {
			// On to the start of a line.
			block = block[s.skip+int64(bytes.IndexByte(block[s.skip-1:], '\n')):]
			if len(block) == 0 {
				s.skip = 0
				return
			}
		}
		end := bytes.IndexByte(block, '\n') + 1
		s.lines = append(s.lines, block[:end]...)
		s.count++
		block = block[end:]
		for len(s.lines) > 2*s.size && s.count > 1 {
			s.mean = int64(len(s.lines) / s.count)
			s.lines, s.count = halve(s.lines, 1, &s.random)
			s.halvings++
		}
		s.skip = int64(s.random.Uint64() % uint64(2*(1<<s.halvings-1)*s.mean+1))
	}
	s.skip -= int64(len(block))
}

// halve keeps about one in 2^times of the lines, in place.
func halve(lines []byte, times int, random *rand.PCG) (kept []byte, count int) {
	kept = lines[:0]
	for line := range bytes.Lines(lines) {
		if random.Uint64()&(1<<times-1) == 0 {
			kept = append(kept, line...)
			count++
		}
	}
	return kept, count
}
