package shuffle

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

// A StepOutputReader reads one partition of a step's output, and returns nothing that has not passed its checksum.
// Its errors are a *SegmentError.
type StepOutputReader struct {
	// Halvings makes the reader drop lines of a sample, until it is as sparse as one that was halved so often.
	Halvings int

	from           io.Reader
	index          int
	length, offset int64
	last           header
	// plain holds the current block if that was framed, and otherwise buf does, unless it has gone straight to the caller.
	buf, plain, unread []byte
	err                error
}

// NewStepOutputReader reads length bytes. index is what its errors call the segment.
func NewStepOutputReader(from io.Reader, length int64, index int) *StepOutputReader {
	return &StepOutputReader{from: from, length: length, index: index}
}

// CountHalvings reads a sample, and says how often its writer has halved it.
func (r *StepOutputReader) CountHalvings() (int, error) {
	_, err := io.Copy(io.Discard, r)
	return int(r.last.largestRecord), err
}

func (r *StepOutputReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		if r.offset == r.length {
			return 0, io.EOF
		}
		if err := r.nextBlock(p); err != nil {
			r.err = &SegmentError{r.index, fmt.Errorf("near byte %d of %d: %w", r.offset, r.length, err)}
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

// nextBlock reads a plain block straight into room if it fits, so that Read has nothing to copy.
func (r *StepOutputReader) nextBlock(room []byte) error {
	p, err := r.take(headerSize)
	if err != nil {
		return err
	}
	head, ok := parseHeader(p, 0)
	switch {
	case !ok:
		return errHeader
	case r.offset > headerSize && head.partition != r.last.partition+1:
		return errors.New("a block is out of place")
	}
	lines, err := r.takeLines(head, room)
	if err != nil {
		return err
	}
	if xxh3.Hash(lines) != head.sum {
		return errBlock
	}
	r.last = head
	r.unread = lines
	if r.Halvings > int(head.largestRecord) {
		r.unread, _ = halve(lines, r.Halvings-int(head.largestRecord), rand.NewPCG(head.sum, 0))
	}
	return nil
}

func (r *StepOutputReader) takeLines(head header, room []byte) (_ []byte, err error) {
	switch size := int(head.size); {
	case head.framed:
		r.plain, err = decompress(r.plain, head, r.take)
		return r.plain, err
	case size <= len(room) && r.has(size):
		return room[:size], r.fill(room[:size])
	default:
		return r.take(size)
	}
}

// take reads the next n bytes into buf.
func (r *StepOutputReader) take(n int) ([]byte, error) {
	if !r.has(n) {
		return nil, io.ErrUnexpectedEOF
	}
	r.buf = slices.Grow(r.buf[:0], n)[:n]
	return r.buf, r.fill(r.buf)
}

func (r *StepOutputReader) has(n int) bool { return int64(n) <= r.length-r.offset }

func (r *StepOutputReader) fill(p []byte) error {
	_, err := io.ReadFull(r.from, p)
	r.offset += int64(len(p))
	return noEOF(err)
}
