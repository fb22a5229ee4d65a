package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

var newline, crlf = []byte("\n"), []byte("\r\n")

// A LineReader returns blocks of whole lines, each ending in a newline. It reads a piece, or a command's output.
type LineReader struct {
	*buffer
	wanted       string // what an error says that the file is not, if not lines
	raw          bool
	dropCR       bool
	headerLeft   int64 // how many lines of the header come after this piece
	grown        bool  // model.File.Grown
	addedNewline bool  // the last line had none

	passOver func(Unreadable) error // nil if a line that is too long is an error
	selected *Range                 // nil for all lines
	peeked   []byte                 // the first selected lines, which Select has read ahead
	skipped  int64                  // lines before the selected ones, or passed over
	records  int64
	line     int64
}

// NewLineReader reads a command's output, which errors call name. It adds a missing last newline, and of o.Reading it
// heeds only ENDINGS_ANY. Close leaves output open.
func NewLineReader(output io.Reader, name string, o Options) *LineReader {
	r := &LineReader{buffer: newBuffer(&source{stream: output, name: name, size: unknownSize}, o)}
	if o.Reading.GetEndings() == model.Reading_ENDINGS_ANY {
		r.endLinesAtCR()
	}
	return r
}

// EachBlock calls use with all the lines, a block at a time. The block is borrowed.
func (r *LineReader) EachBlock(use func(block []byte) error) error { return Each(r.nextBlock, use) }

func (r *LineReader) Records() int64   { return r.records }
func (r *LineReader) Line() int64      { return r.line }
func (r *LineReader) Unfinished() bool { return r.addedNewline }

func (r *LineReader) Next() (Batch, error) {
	block, err := r.nextSelected()
	r.line = r.skipped + r.records + 1
	r.records += int64(bytes.Count(block, newline))
	return Batch{data: block, delimited: true}, err
}

// NextBytes returns whole lines, except that with --raw a last line that has no newline does not gain one.
func (r *LineReader) NextBytes() ([]byte, error) {
	batch, err := r.Next()
	if r.raw && r.addedNewline {
		return bytes.TrimSuffix(batch.data, newline), err
	}
	return batch.data, err
}

func (r *LineReader) Select(selected *Range) (found bool, err error) {
	r.selected = selected
	r.peeked, err = r.nextSelected()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

func (r *LineReader) nextSelected() ([]byte, error) {
	if r.selected == nil {
		return r.nextBlock()
	}
	if block := r.peeked; block != nil {
		r.peeked = nil
		return block, nil
	}
	for !r.selected.Done() {
		block, err := r.nextBlock()
		if err != nil {
			return nil, err
		}
		skipped, lines := firstLines(block, r.selected.Skip)
		r.selected.Skip -= lines
		r.skipped += lines
		if taken, lines := firstLines(block[len(skipped):], r.selected.Take); lines > 0 {
			r.selected.Take -= lines
			return taken, nil
		}
	}
	return nil, io.EOF
}

func firstLines(block []byte, most int64) (head []byte, lines int64) {
	if all := int64(bytes.Count(block, newline)); all <= most {
		return block, all
	}
	end := 0
	for range most {
		end += bytes.IndexByte(block[end:], '\n') + 1
	}
	return block[:end:end], most
}

func (r *LineReader) nextBlock() (block []byte, err error) {
	for r.err == nil && block == nil {
		block, r.err = r.readBlock()
		r.addToDigest(block)
	}
	return block, r.err
}

// readBlock returns no block, and no error, if it has passed over a line.
func (r *LineReader) readBlock() ([]byte, error) {
	if r.offset >= r.stop {
		return nil, io.EOF
	}
	for searched := 0; bytes.IndexByte(r.pending[searched:], '\n') < 0; {
		searched = len(r.pending)
		if r.drained {
			return r.takeUnfinishedLine()
		}
		if searched > r.maxRecord+len("\r") {
			return nil, r.passLongLine()
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	return r.takeLines()
}

// takeLines returns the whole lines that are pending and start within the piece.
func (r *LineReader) takeLines() ([]byte, error) {
	block := r.pending[:bytes.LastIndexByte(r.pending, '\n')+1]
	if owned := r.stop - r.offset; owned < int64(len(block)) {
		block = block[:int(owned)+bytes.IndexByte(block[owned-1:], '\n')]
	}
	if block = r.beforeLongLine(block); len(block) == 0 {
		return nil, r.passLongLine()
	}
	r.advance(len(block))
	if r.dropCR {
		block = crlfToLF(block)
	}
	return block[:len(block):len(block)], nil
}

func (r *LineReader) takeUnfinishedLine() ([]byte, error) {
	line := r.pending
	if len(line) == 0 || r.grown {
		return nil, io.EOF
	}
	if len(line) > r.maxRecord {
		return nil, r.passLongLine()
	}
	r.advance(len(line))
	r.addedNewline = true
	return append(line, '\n'), nil
}

// beforeLongLine cuts a block at its first line past maxRecord. It moves in steps of that size, so it does nothing for a
// smaller block.
func (r *LineReader) beforeLongLine(block []byte) []byte {
	for at := 0; len(block)-at > r.maxRecord; {
		if i := bytes.LastIndexByte(block[at:at+r.maxRecord+1], '\n'); i >= 0 {
			at += i + 1
		} else if r.dropCR && bytes.HasPrefix(block[at+r.maxRecord:], crlf) {
			at += r.maxRecord + len(crlf)
		} else {
			return block[:at]
		}
	}
	return block
}

// crlfToLF works in place, on a block that ends in '\n'. Without a CR it is one vectorised search.
func crlfToLF(block []byte) []byte {
	i := bytes.IndexByte(block, '\r')
	if i < 0 {
		return block
	}
	kept, rest := block[:i], block[i:]
	for {
		i := bytes.Index(rest, crlf)
		if i < 0 {
			return append(kept, rest...)
		}
		kept, rest = append(kept, rest[:i]...), rest[i+1:]
	}
}
