// Package format reads lines in blocks: those of one piece of a file, or those that a command writes.
package format

import (
	"bytes"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// longHeader is how long a header line may be under a low MaxRecord. It is never held in memory.
const longHeader = 64 << 20

// Options holds the settings of a Reader.
type Options struct {
	// MaxRecord is the longest line in bytes, not counting its ending. Zero means no limit.
	MaxRecord int64
	// Reading may be nil. For a command's output only ENDINGS_ANY counts.
	Reading *model.Reading

	// buffer lets a test start with less than a block.
	buffer int
}

// An Opener returns a file's stored bytes from an offset on.
type Opener func(offset int64) (io.ReadCloser, error)

// Open reads the lines that start within a piece, and are not among the file's header lines.
//
// A file that is not Splittable is never cut, so only a piece at offset 0 is decoded. If its length is not that of the
// file, it is a sample, and its length counts decoded bytes.
//
// Corrupt input, a refused format and a line past MaxRecord are permanent problems. An error of the storage makes the
// worker unfit, unless it has a class already.
func Open(open Opener, file *model.File, piece *model.Piece, o Options) (*Reader, error) {
	header := file.HeaderLines
	if header > 0 && piece.Offset > 0 {
		// Only the start of the file tells how much of the header is left for this piece.
		before, err := Open(open, file, &model.Piece{Length: piece.Offset}, o)
		if err != nil {
			return nil, err
		}
		header = before.header
		before.Close()
	}
	// The byte before the piece tells whether a line starts at its first byte.
	from := max(piece.Offset-1, 0)
	stream, err := open(from)
	if err != nil {
		return nil, storageError(file.Path, err)
	}
	r := newReader(&source{stream: stream, name: file.Path, size: file.Size, offset: from}, o)
	r.closers = append(r.closers, stream)
	r.piece, r.header = piece, header
	if needsDigest(file) {
		r.digest = xxh3.New()
	}
	r.offset, r.stop = from, piece.Offset+piece.Length
	if err := r.findFirstLine(o.Reading); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// NewReader reads a command's output, which errors call name. It changes no byte, but adds a missing last newline.
// Close leaves r open.
func NewReader(r io.Reader, name string, o Options) *Reader {
	reader := newReader(&source{stream: r, name: name, size: unknownSize}, o)
	if o.Reading.GetEndings() == model.Reading_ENDINGS_ANY {
		reader.endLinesAtCR()
	}
	return reader
}

// OpenText reads whole lines that a step has written just as a job would read them from a part, of which they may be
// the start. Close leaves r open.
func OpenText(r io.Reader, name string, atStart bool, o Options) (*Reader, error) {
	how := &model.Reading{Formats: model.Reading_FORMATS_NONE, Marks: model.Reading_MARKS_NONE, Endings: o.Reading.GetEndings()}
	if atStart && o.Reading.GetMarks() != model.Reading_MARKS_NONE {
		how.Marks = model.Reading_MARKS_UTF8
	}
	reader := newReader(&source{stream: r, name: name, size: unknownSize}, o)
	reader.piece = &model.Piece{Length: math.MaxInt64}
	if err := reader.findFirstLine(how); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

func (r *Reader) findFirstLine(how *model.Reading) error {
	if how.GetWholeFiles() {
		r.stop = math.MaxInt64
	}
	if r.piece.Length == 0 {
		r.stop = r.offset
		return nil
	}
	if r.piece.Offset == 0 {
		if err := r.readHead(how); err != nil {
			return err
		}
	}
	r.dropCR = !how.GetWholeFiles() && how.GetEndings() != model.Reading_ENDINGS_LF
	if r.dropCR && how.GetEndings() == model.Reading_ENDINGS_ANY {
		r.endLinesAtCR()
	}
	if r.piece.Offset > 0 {
		// The line that an earlier piece owns is judged there.
		if err := r.skipLine(math.MaxInt64); err != nil {
			return err
		}
	}
	if r.header > 0 && r.piece.Offset == 0 && how.GetEndings() == model.Reading_ENDINGS_UNSPECIFIED {
		if err := r.refuseCREndings(); err != nil {
			return err
		}
	}
	limit := max(int64(r.maxRecord+len(crlf)), longHeader)
	if wide := wideEncodingOf(r.pending, how); wide != nil && r.header > 0 {
		return r.skipWideHeader(wide, limit)
	}
	for ; r.header > 0 && r.offset < r.stop && (len(r.pending) > 0 || !r.drained); r.header-- {
		if err := r.skipLine(limit); err != nil {
			return err
		}
	}
	return nil
}

// skipLine passes the end of a line, unless that is further off than limit. It gives up at the end of this piece,
// or else each of the pieces under a long line would read all the rest of it.
func (r *Reader) skipLine(limit int64) error {
	for start := r.offset; ; {
		if i := bytes.IndexByte(r.pending, '\n'); i >= 0 {
			r.advance(i + 1)
			return nil
		}
		r.advance(len(r.pending))
		switch {
		case r.offset >= r.stop || r.drained:
			return nil
		case r.offset-start > limit:
			return r.tooLong(start)
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
}
