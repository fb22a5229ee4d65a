package format

import (
	"bufio"
	"bytes"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const byteOrderMark = "\xef\xbb\xbf"

// readHead tells from a file's first bytes what stands between them and its text, and sets that up.
func (r *Reader) readHead(how *model.Reading) error {
	if err := r.fillTo(compression.HeadSize); err != nil {
		return err
	}
	if f := compression.Detect(r.source.name, r.pending, how.GetFormats()); f != nil && (f.Decodable() || !how.GetWholeFiles()) {
		if err := r.decompress(f, how); err != nil {
			return err
		}
	}
	if how.GetWholeFiles() || how.GetMarks() == model.Reading_MARKS_NONE {
		return nil
	}
	switch {
	case how.GetMarks() == model.Reading_MARKS_UNSPECIFIED && startsWith(r.pending, "\xff\xfe\x00\x00", "\x00\x00\xfe\xff"):
		return permanent("%s is UTF-32: convert it with `iconv -f UTF-32 -t UTF-8`, or take its bytes for lines with --raw", r.source.name)
	case isUTF16(r.pending, how):
		r.text, r.transcoded = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r.unread()), true
		r.leaveStoredOffsets()
	case startsWith(r.pending, byteOrderMark):
		r.advance(len(byteOrderMark))
		// To the other pieces the mark is part of the first line, so that line is ours however short the piece is.
		r.stop = max(r.stop, r.offset+1)
	}
	return nil
}

func (r *Reader) decompress(f *compression.FileType, how *model.Reading) error {
	if !f.Decodable() {
		return r.refuse(f, how)
	}
	stored := r.unread()
	r.format = f
	r.leaveStoredOffsets()
	text, err := f.Decompress(stored)
	if err != nil {
		return r.undecodable(err)
	}
	r.text, r.closers = text, append(r.closers, text)
	err = r.fillTo(compression.HeadSize)
	// What has been decoded is looked at even so, since a planner has only the start of the file.
	if inner := compression.Detect("", r.pending, how.GetFormats()); inner != nil && !how.GetWholeFiles() {
		return r.refuse(inner, how)
	}
	return err
}

// unread takes back what is pending, and returns all the text that is left.
func (r *Reader) unread() io.Reader {
	rest := []io.Reader{bytes.NewReader(bytes.Clone(r.pending))}
	if !r.drained {
		rest = append(rest, r.text)
	}
	r.pending, r.drained = r.buf[:0], false
	return io.MultiReader(rest...)
}

// leaveStoredOffsets follows a decoding that changes lengths, after which the file's size is no longer its text's.
func (r *Reader) leaveStoredOffsets() {
	if r.stop == r.source.size {
		r.stop = math.MaxInt64
	}
}

func isUTF16(head []byte, how *model.Reading) bool {
	return how.GetMarks() == model.Reading_MARKS_UNSPECIFIED && startsWith(head, "\xff\xfe", "\xfe\xff")
}

func startsWith(head []byte, marks ...string) bool {
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark)) {
			return true
		}
	}
	return false
}

// refuseCREndings keeps a file from an old Mac, which is all one line, from being dropped whole as its own header.
func (r *Reader) refuseCREndings() error {
	const far = 64 << 10
	for len(r.pending) < far && !r.drained && bytes.IndexByte(r.pending, '\n') < 0 {
		if err := r.fill(); err != nil {
			return err
		}
	}
	start := r.pending[:min(len(r.pending), far)]
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(start, "\r"), '\r') >= 0 {
		return permanent("%s seems to end its lines with CR alone, so --header-lines would drop them all: convert it with `tr '\\r' '\\n'`",
			r.source.name)
	}
	return nil
}

// endLinesAtCR makes a lone CR end a line from here on.
func (r *Reader) endLinesAtCR() {
	r.text, r.dropCR = loneCRs{bufio.NewReaderSize(r.unread(), 16)}, true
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
		if !startsWith(after, "\n") {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}
