package format

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestHeaderOfAWholeWideFileEndsAtACharacter(t *testing.T) {
	// These characters hold the bytes of a newline, within one code unit and across two.
	first, second, rest := strings.Repeat("\u4e0a\u0a05\u0100\u0a05😀", 1000)+"\r\n", "\n", "naïve\r\nend"
	for _, wide := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		encode := func(text string) string {
			stored, err := wide.NewEncoder().String(text)
			testkit.Check(t, err)
			return stored
		}
		stored := encode(first + second + rest)
		for header, want := range []string{stored, encode(second + rest), encode(rest), encode("end"), ""} {
			for _, content := range []string{stored, compress(stored)} {
				f := testFile{content: content, header: int64(header), how: &model.Reading{WholeFiles: true}, buffer: 7}
				r, err := f.open(0, len(content))
				testkit.Check(t, err)
				if got, err := r.Next(); err != nil || string(got.data) != want {
					t.Errorf("%v, %d header lines: got %.20q, %v; want %.20q", wide, header, got.data, err, want)
				}
				r.Close()
			}
		}
	}
}

func TestWholeFileIsOnlyDecompressed(t *testing.T) {
	for _, text := range []string{"", "\ufeffa\r\nb", "PK\x03\x04", strings.Repeat("line\r\n", blockSize)} {
		for _, content := range []string{text, compress(text)} {
			f := testFile{content: content, how: &model.Reading{WholeFiles: true}, maxRecord: int64(len(text))}
			r, err := f.open(0, len(content))
			testkit.Check(t, err)
			if got, err := r.Next(); err != nil || string(got.data) != text {
				t.Errorf("got %.20q, %v; want %.20q", got.data, err, text)
			}
			r.Close()
			f.maxRecord--
			if text == "" {
				continue
			}
			r, err = f.open(0, len(content))
			testkit.Check(t, err)
			if _, err := r.Next(); !isProblem(err, model.Problem_CLASS_PERMANENT, "longer than --max-record") {
				t.Errorf("past the limit: %v", err)
			}
			r.Close()
		}
	}
}
