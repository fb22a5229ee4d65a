package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A TableFile gives a Table the bytes of one file, and says what is wanted of it. It counts what is read as progress,
// and tells the storage's errors from the file's.
type TableFile struct {
	*model.File
	Options
	// Piece is all of the file for Inspect.
	Piece *model.Piece
	// Wanted is the step's, except that Named lacks the columns that come from the names of directories.
	Wanted *model.RowReading

	open       Opener
	read       atomic.Int64
	digest     atomic.Uint64
	compressed bool
	lines      LineIndex
}

// NewTableFile returns a piece of a file that open reads.
func NewTableFile(open Opener, file *model.File, piece *model.Piece, wanted *model.RowReading, o Options) *TableFile {
	return &TableFile{File: file, Options: o, Piece: piece, Wanted: wanted, open: open}
}

// Range returns so many stored bytes from an offset on, or all the rest if length is 0. On S3 each call is one request.
// Several ranges may be open at once.
func (f *TableFile) Range(offset, length int64) (io.ReadCloser, error) {
	stream, err := f.open(offset, length)
	if err != nil {
		return nil, storageError(f.Path, err)
	}
	r := &storedRange{file: f, Closer: stream, stored: &source{stream: stream, name: f.Path, size: f.Size, offset: offset}}
	if length > 0 {
		r.stored = io.LimitReader(r.stored, length)
	}
	if needsDigest(f.File) {
		r.digest = xxh3.NewSeed(uint64(offset))
	}
	return r, nil
}

type storedRange struct {
	io.Closer
	file   *TableFile
	stored io.Reader
	digest *xxh3.Hasher // nil if none is needed
}

func (r *storedRange) Read(p []byte) (int, error) {
	n, err := r.stored.Read(p)
	r.file.read.Add(int64(n))
	if r.digest != nil {
		_, _ = r.digest.Write(p[:n]) // It cannot fail.
	}
	return n, err
}

// Close adds to the file's digest, in a way that does not depend on the order of the ranges.
func (r *storedRange) Close() error {
	if r.digest != nil {
		r.file.digest.Add(r.digest.Sum64())
		r.digest = nil
	}
	return r.Closer.Close()
}

// A Text reads a file from its start: decompressed, converted if it is UTF-16, and without a byte order mark.
type Text struct {
	// Start is the offset of the first byte that Read returns, which is past any byte order mark.
	Start int64
	// Stored says that the text is the file's own bytes, so that it can also be read from any offset with Range.
	Stored bool
	// Marked says that a byte order mark has told the encoding.
	Marked bool

	buffer *buffer
}

// Text opens the file as text. It refuses an archive, or any other binary file.
func (f *TableFile) Text() (*Text, error) {
	b, err := openBuffer(f.Range, &model.File{Path: f.Path, Size: f.Size}, &model.Piece{Length: f.Size}, 0, f.Options)
	if err != nil {
		return nil, err
	}
	lines := &LineReader{buffer: b, wanted: "a table"}
	if f.Size > 0 {
		err = lines.decompressText(f.Reading)
	}
	if err == nil {
		err = lines.readByteOrderMark(f.Reading)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	f.compressed = b.Compressed()
	return &Text{Start: b.offset, Stored: !b.Compressed() && !b.transcoded, Marked: b.offset > 0 || b.transcoded, buffer: b}, nil
}

func (t *Text) Read(p []byte) (int, error) {
	b := t.buffer
	if len(b.pending) > 0 {
		n := copy(p, b.pending)
		b.advance(n)
		return n, nil
	}
	if b.drained {
		return 0, io.EOF
	}
	n, err := b.text.Read(p)
	b.offset += int64(n)
	if err != nil && err != io.EOF {
		return n, b.undecodable(err)
	}
	return n, err
}

// Close closes the file.
func (t *Text) Close() error { return t.buffer.Close() }

// corruptionOr returns err, unless the job skips corrupt files and this is one. A decompressor may give out garbage, which
// is no row, long before a checksum shows why.
func (f *TableFile) corruptionOr(err error) error {
	if _, known := errors.AsType[*CorruptError](err); known || !f.compressed || !f.Reading.GetSkipBadFiles() {
		return err
	}
	text, readErr := NewTableFile(f.open, f.File, f.Piece, f.Wanted, f.Options).Text()
	if readErr == nil {
		defer text.Close()
		_, readErr = io.Copy(io.Discard, text)
	}
	return cmp.Or(readErr, err)
}

// RecordLimit is the size of the longest row, in bytes.
func (f *TableFile) RecordLimit() int {
	if f.MaxRecord == 0 {
		return math.MaxInt / 2
	}
	return int(f.MaxRecord)
}

// maxRecount is how much of a file is read again just to number a line.
const maxRecount = 4 << 30

// Describe names a position for users, as in "sales.csv:12". That may take reading the file up to the piece.
func (f *TableFile) Describe(at Position) string { return f.describe(at, maxRecount) }

func (f *TableFile) describe(at Position, mostBytes int64) string {
	if at.Line == 0 {
		return fmt.Sprintf("%s, row %d", f.Path, at.Row)
	}
	if at.From <= mostBytes {
		if before, err := f.linesBefore(at.From); err == nil {
			return fmt.Sprintf("%s:%d", f.Path, before+at.Line)
		}
	}
	return fmt.Sprintf("%s (line %d from byte %d on)", f.Path, at.Line, at.From)
}

// linesBefore does not use Range, since what it reads is no part of the piece.
func (f *TableFile) linesBefore(offset int64) (int64, error) {
	return f.lines.Before(f.open, f.File, offset)
}
