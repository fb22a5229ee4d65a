package format

import (
	"bytes"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// headerLimit is the longest line of a header. Such a line is never held in memory, so it may pass a low MaxRecord.
func (b *buffer) headerLimit() int64 { return max(int64(b.maxRecord+len(crlf)), 64<<20) }

// skipHeader moves past so many lines, and returns how many of them lie beyond this piece.
func (b *buffer) skipHeader(lines int64) (left int64, err error) {
	for ; lines > 0 && b.offset < b.stop && (len(b.pending) > 0 || !b.drained); lines-- {
		if err := b.skipLine(b.headerLimit()); err != nil {
			return 0, err
		}
	}
	return lines, nil
}

// skipLine passes the end of a line, unless that is further off than limit. It gives up at the end of this piece,
// or else each of the pieces under a long line would read all the rest of it.
func (b *buffer) skipLine(limit int64) error {
	for start := b.offset; ; {
		if i := bytes.IndexByte(b.pending, '\n'); i >= 0 {
			b.advance(i + 1)
			return nil
		}
		b.advance(len(b.pending))
		switch {
		case b.offset >= b.stop || b.drained:
			return nil
		case b.offset-start > limit:
			return b.tooLong(start)
		}
		if err := b.fill(); err != nil {
			return err
		}
	}
}

// refuseCREndings keeps a file from an old Mac, which is all one line, from being dropped whole as its own header.
func (b *buffer) refuseCREndings(how *model.Reading, header int64) error {
	if header == 0 || how.GetEndings() != model.Reading_ENDINGS_UNSPECIFIED {
		return nil
	}
	const searchSize = 64 << 10
	for len(b.pending) < searchSize && !b.drained && bytes.IndexByte(b.pending, '\n') < 0 {
		if err := b.fill(); err != nil {
			return err
		}
	}
	start := b.pending[:min(len(b.pending), searchSize)]
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(start, "\r"), '\r') >= 0 {
		return Errorf("%s seems to end its lines with CR alone, so --header-lines would drop them all: convert it with `tr '\\r' '\\n'`",
			b.source.name)
	}
	return nil
}
