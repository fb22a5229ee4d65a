package csv

import "io"

const (
	// blockSize makes system calls rare, while a block still fits in a core's own cache.
	blockSize = 128 << 10
	// overshoot is how far a read goes past the piece, in the hope of finishing its last row.
	overshoot = 4 << 10
)

// A buffer holds the next bytes of a text.
type buffer struct {
	text io.Reader
	held []byte
	// base is the offset of held in the text, and at is the index of its first byte that is yet to be used.
	base int64
	at   int
	// stop is the offset at which the piece ends.
	stop int64
	// limit is the size of the longest row.
	limit int
	// keep says that used bytes stay, since they will be scanned again.
	keep    bool
	drained bool
	err     error
}

func (b *buffer) offset() int64 { return b.base + int64(b.at) }
func (b *buffer) rest() []byte  { return b.held[b.at:] }

// fill reads more, and may move what is held. It at least doubles the rest unless that is near the limit, so scanning
// a long row anew after each call takes linear time.
func (b *buffer) fill() error {
	if b.err != nil {
		return b.err
	}
	if !b.keep {
		b.base += int64(b.at)
		b.held = b.held[:copy(b.held, b.rest())]
		b.at = 0
	}
	size, unused := len(b.held), len(b.rest())
	needed := max(min(unused, b.limit-unused), overshoot)
	if size+needed > cap(b.held) {
		b.held = append(make([]byte, 0, size+max(needed, b.at, blockSize)), b.held...)
	}
	leftOfPiece := int(min(max(b.stop-b.base-int64(size), 0), blockSize))
	end := min(size+needed+leftOfPiece, cap(b.held))
	for len(b.held) < end && !b.drained {
		n, err := b.text.Read(b.held[len(b.held):end])
		b.held = b.held[:len(b.held)+n]
		b.drained = err == io.EOF
		if err != nil && !b.drained {
			b.err = err
			return err
		}
	}
	return nil
}

// peek returns the next n bytes, or all the rest if there are fewer.
func (b *buffer) peek(n int) ([]byte, error) {
	for len(b.rest()) < n && !b.drained {
		if err := b.fill(); err != nil {
			return nil, err
		}
	}
	return b.rest()[:min(n, len(b.rest()))], nil
}
