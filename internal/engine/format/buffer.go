package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// blockSize makes system calls rare, while a block still fits in a core's own cache.
	blockSize = 128 << 10
	// overshoot is how far a read goes past the piece, in the hope of finishing its last line.
	overshoot = 4 << 10
)

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A buffer holds the next bytes of a file or stream, decompressed. Each format's Reader cuts its records from one.
type buffer struct {
	source     *source
	codec      *compression.FileType // nil if the file is not compressed
	transcoded bool                  // the text is being converted to UTF-8
	text       io.Reader             // the source, after both of those
	closers    []io.Closer
	piece      *model.Piece // nil for a stream
	maxRecord  int
	digest     *xxh3.Hasher // nil if none is needed

	pooled  *[blockSize]byte
	buf     []byte // pooled, until a record outgrows it
	pending []byte // the part of buf that is read but not yet returned
	offset  int64  // of pending, in the text
	stop    int64  // a record that starts here or later is another piece's
	drained bool   // text has no more bytes
	err     error  // ends all reading; os.ErrClosed after Close
}

func newBuffer(s *source, o Options) *buffer {
	const noLimit = math.MaxInt / 2
	b := &buffer{source: s, text: s, stop: math.MaxInt64, maxRecord: int(min(cmp.Or(o.MaxRecord, noLimit), noLimit))}
	size := cmp.Or(o.buffer, blockSize)
	b.pooled = blocks.Get().(*[blockSize]byte)
	b.buf = b.pooled[:size:size]
	b.pending = b.buf[:0]
	return b
}

// openBuffer starts to read a piece at the offset from, which may be a little before it.
func openBuffer(open Opener, file *model.File, piece *model.Piece, from int64, o Options) (*buffer, error) {
	stream, err := open(from, 0)
	if err != nil {
		return nil, storageError(file.Path, err)
	}
	b := newBuffer(&source{stream: stream, name: file.Path, size: file.Size, offset: from}, o)
	b.closers = append(b.closers, stream)
	b.piece = piece
	b.offset = from
	b.stop = piece.Offset + piece.Length
	if needsDigest(file) {
		b.digest = xxh3.New()
	}
	return b, nil
}

func (b *buffer) Compressed() bool { return b.codec != nil }

func (b *buffer) Consumed() int64 {
	read := b.source.read.Load()
	if b.piece == nil {
		return read
	}
	return min(max(b.source.offset+read-b.piece.Offset, 0), b.piece.Length)
}

// Close frees the buffers, and closes the file if Open opened one.
func (b *buffer) Close() (err error) {
	if b.pooled == nil {
		return nil
	}
	for _, c := range b.closers {
		err = errors.Join(err, c.Close())
	}
	blocks.Put(b.pooled)
	b.pooled, b.buf, b.pending = nil, nil, nil
	b.err = os.ErrClosed
	return err
}

func (b *buffer) advance(n int) {
	b.pending = b.pending[n:]
	b.offset += int64(n)
}

func (b *buffer) fillTo(n int) error {
	for len(b.pending) < n && !b.drained {
		if err := b.fill(); err != nil {
			return err
		}
	}
	return nil
}

// fill reads once, adding at most a block to what is pending.
func (b *buffer) fill() error {
	b.makeRoom()
	held := len(b.pending)
	// A small piece reads little more than itself, unless its last line proves long.
	wanted := max(min(b.stop-b.offset, blockSize), int64(held)) + overshoot
	n, err := b.text.Read(b.buf[held:min(held+int(min(wanted, blockSize)), len(b.buf))])
	b.pending = b.buf[:held+n]
	switch {
	case b.source.err != nil:
		return b.source.err
	case err == io.EOF:
		b.drained = true
	case err != nil:
		return b.undecodable(err)
	}
	return nil
}

// makeRoom moves what is pending to the front of a buffer that has space after it.
func (b *buffer) makeRoom() {
	if len(b.pending) == len(b.buf) {
		size := 2 * len(b.buf)
		if size >= b.maxRecord {
			size = b.maxRecord + blockSize
		}
		b.buf = make([]byte, size)
	}
	if cap(b.pending) != cap(b.buf) {
		b.pending = b.buf[:copy(b.buf, b.pending)]
	}
}

// detect tells the file's type from its first bytes. It returns nil for a file that is read as it is.
func (b *buffer) detect(how *model.Reading) (*compression.FileType, error) {
	if err := b.fillTo(compression.HeadSize); err != nil {
		return nil, err
	}
	return compression.Detect(b.source.name, b.pending, how.GetFormats()), nil
}

// decompress puts a decoder between the file and the buffer, and reads the first bytes of the text.
func (b *buffer) decompress(codec *compression.FileType) error {
	b.codec = codec
	b.ignoreStoredSize()
	text, err := codec.Decompress(b.unread())
	if err != nil {
		return b.undecodable(err)
	}
	b.text = text
	b.closers = append(b.closers, text)
	return b.fillTo(compression.HeadSize)
}

// unread empties the buffer, and returns what was pending followed by the rest of the text.
func (b *buffer) unread() io.Reader {
	rest := []io.Reader{bytes.NewReader(bytes.Clone(b.pending))}
	if !b.drained {
		rest = append(rest, b.text)
	}
	b.pending = b.buf[:0]
	b.drained = false
	return io.MultiReader(rest...)
}

// ignoreStoredSize lets a piece that covers its file read all of the text, whose length a decoder has changed.
func (b *buffer) ignoreStoredSize() {
	if b.stop == b.source.size {
		b.stop = math.MaxInt64
	}
}

func startsWith(head []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
}
