package format

import "github.com/sheaf-mr/sheaf/internal/model"

// A wideEncoding has code units of several bytes, any of which may have the value of an LF.
type wideEncoding struct{ mark, newline string }

// wideEncodings has UTF-32 first, since one of its marks begins as one of UTF-16's does.
var wideEncodings = []*wideEncoding{
	{"\xff\xfe\x00\x00", "\n\x00\x00\x00"},
	{"\x00\x00\xfe\xff", "\x00\x00\x00\n"},
	{"\xff\xfe", "\n\x00"},
	{"\xfe\xff", "\x00\n"},
}

// wideEncodingOf is nil for all but a whole file, since any other has been converted or refused by now.
func wideEncodingOf(head []byte, how *model.Reading) *wideEncoding {
	if !how.GetWholeFiles() || how.GetMarks() != model.Reading_MARKS_UNSPECIFIED {
		return nil
	}
	for _, wide := range wideEncodings {
		if startsWith(head, wide.mark) {
			return wide
		}
	}
	return nil
}

// skipWideHeader leaves the mark before the rest of the file, which could not be decoded without it.
func (r *Reader) skipWideHeader(wide *wideEncoding, limit int64) error {
	unit := len(wide.mark)
	for start := r.offset; r.header > 0; {
		r.advance(unit)
		if err := r.fillTo(unit); err != nil {
			return err
		}
		switch {
		case len(r.pending) < unit:
			r.advance(len(r.pending))
			return nil
		case startsWith(r.pending, wide.newline):
			start = r.offset
			r.header--
		case r.offset-start > limit:
			return r.tooLong(start)
		}
	}
	copy(r.pending, wide.mark) // In the place of the header's last newline.
	return nil
}
