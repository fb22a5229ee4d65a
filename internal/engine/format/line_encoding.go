package format

import (
	"bufio"
	"bytes"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const byteOrderMark = "\xef\xbb\xbf"

// readByteOrderMark drops the mark of UTF-8, converts UTF-16 and refuses UTF-32.
func (r *LineReader) readByteOrderMark(how *model.Reading) error {
	switch {
	case how.GetMarks() == model.Reading_MARKS_NONE:
	case how.GetMarks() == model.Reading_MARKS_UNSPECIFIED && startsWith(r.pending, "\xff\xfe\x00\x00", "\x00\x00\xfe\xff"):
		return Errorf("%s is UTF-32: convert it with `iconv -f UTF-32 -t UTF-8`, or take its bytes for lines with --raw", r.source.name)
	case isUTF16(r.pending, how):
		r.text = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r.unread())
		r.transcoded = true
		r.ignoreStoredSize()
	case startsWith(r.pending, byteOrderMark):
		r.advance(len(byteOrderMark))
		// To the other pieces the mark is part of the first line, so that line is ours however short the piece is.
		r.stop = max(r.stop, r.offset+1)
	}
	return nil
}

func isUTF16(head []byte, how *model.Reading) bool {
	return how.GetMarks() == model.Reading_MARKS_UNSPECIFIED && startsWith(head, "\xff\xfe", "\xfe\xff")
}

// endLinesAtCR makes a lone CR end a line from here on.
func (r *LineReader) endLinesAtCR() {
	r.text = loneCRs{bufio.NewReaderSize(r.unread(), 16)}
	r.dropCR = true
}

// loneCRs turns each CR that no LF follows into an LF, so every byte keeps its offset.
type loneCRs struct{ text *bufio.Reader }

func (l loneCRs) Read(p []byte) (int, error) {
	n, err := l.text.Read(p)
	for rest := p[:n]; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return n, err
		}
		after := rest[i+1:]
		if len(after) == 0 && err == nil {
			after, err = l.text.Peek(1)
		}
		if !bytes.HasPrefix(after, newline) {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}
