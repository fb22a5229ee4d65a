package csv

import (
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

// encodingNamed takes a value of --encoding. The names are those that browsers know.
func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil || found == encoding.Replacement {
		return nil, fmt.Errorf("--encoding %q is not known: give a name such as windows-1252, latin1, iso-8859-2, shift_jis, gbk or utf-16le", name)
	}
	return found, nil
}

// decode applies --encoding, unless a byte order mark has told another. An encoding that has a byte for each character
// keeps those of ASCII, so its rows can be cut as they are stored, and only the cells in use need converting.
func (r *reader) decode(text *format.Text) (io.Reader, error) {
	found, err := encodingNamed(r.file.Reading.GetEncoding())
	if err != nil {
		return nil, format.Errorf("%v", err)
	}
	if text.Marked || found == unicode.UTF8 {
		return text, nil
	}
	if singleBytes, ok := found.(*charmap.Charmap); ok && len(r.file.Reading.GetDelimiter()) <= 1 {
		r.charmap = singleBytes
		return text, nil
	}
	r.converted = true
	return found.NewDecoder().Reader(text), nil
}

// toUTF8 converts a cell by r.charmap. It may add to r.unescaped.
func (r *reader) toUTF8(cell []byte) []byte {
	start := len(r.unescaped)
	for _, b := range cell {
		if b < utf8.RuneSelf {
			r.unescaped = append(r.unescaped, b)
		} else {
			r.unescaped = utf8.AppendRune(r.unescaped, r.charmap.DecodeByte(b))
		}
	}
	return r.unescaped[start:]
}
