package jsonl

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A scanner reads the JSON of RFC 8259, and also NaN, Infinity and -Infinity. It does not check that strings are UTF-8.
//
// Each method that reads something takes the index in text at which that starts, and returns the index after it, or
// failed. The methods in this file only check the text, and those in decode.go make values of it.
type scanner struct {
	text []byte
	// texts counts the calls of reset.
	texts int
	// These hold the values that cannot borrow text: strings that had escapes, and arrays and objects in the encoding of
	// package row. While a row is read they are only appended to, so its earlier values stay valid.
	unescaped, nested []byte
	// nameHashes has an entry for each field of the objects that are being decoded.
	nameHashes []uint64

	// After a failure, failedAt is the first byte that is wrong, or len(text) if more text might have made it right.
	failedAt int
	// Either expected says what should have been there, or else limit is what the text goes beyond.
	expected string
	limit    error
}

const failed = -1

var (
	errTooDeep = fmt.Errorf("arrays and objects are nested more than %d deep", row.MaxDepth)
	errTooWide = fmt.Errorf("the row has more than %d columns", row.MaxColumns)
)

// reset starts on another row, and ends the life of the last one's values.
func (s *scanner) reset(text []byte) {
	s.text = text
	s.texts++
	s.unescaped = s.unescaped[:0]
	s.nested = s.nested[:0]
	s.nameHashes = s.nameHashes[:0]
}

func (s *scanner) fail(i int, expected string) int {
	s.failedAt, s.expected, s.limit = i, expected, nil
	return failed
}

func (s *scanner) exceed(i int, limit error) int {
	s.failedAt, s.limit = i, limit
	return failed
}

// failure explains the last failure. column is where failedAt is in its line, and whole is what text is the rest of.
func (s *scanner) failure(column int64, whole string) error {
	if s.limit != nil {
		return fmt.Errorf("at column %d, %w", column, s.limit)
	}
	found := "the end of the " + whole
	if rest := s.text[s.failedAt:]; len(rest) > 0 {
		_, size := utf8.DecodeRune(rest)
		found = fmt.Sprintf("%q", rest[:size])
	}
	return fmt.Errorf("invalid JSON at column %d: expected %s, but found %s", column, s.expected, found)
}

// at returns a byte of the text, or 0 past its end. No rule of the grammar accepts that.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\r' || b == '\t') }
func isDigit(b byte) bool { return b-'0' <= 9 }

func (s *scanner) skipSpace(i int) int {
	for isSpace(s.at(i)) {
		i++
	}
	return i
}

// skipValue checks any value. depth counts the arrays and objects that it is within, but for the row itself.
func (s *scanner) skipValue(i, depth int) int {
	// Most values are strings with no escape, or integers.
	switch first := s.at(i); {
	case first == '"':
		i = skipPlain(s.text, i+1)
		if s.at(i) == '"' {
			return i + 1
		}
		return s.skipRestOfString(i)
	case first >= '1' && first <= '9':
		i = endOfDigits(s.text, i+1)
		if next := s.at(i); next == ',' || next == '}' {
			return i
		}
		return s.skipFraction(i)
	}
	switch s.at(i) {
	case '{':
		return s.skipNested(i, depth, '}')
	case '[':
		return s.skipNested(i, depth, ']')
	case 't':
		return s.skipWord(i, "true")
	case 'f':
		return s.skipWord(i, "false")
	case 'n':
		return s.skipWord(i, "null")
	case 'N':
		return s.skipWord(i, "NaN")
	}
	return s.skipNumber(i)
}

func (s *scanner) skipNested(i, depth int, closer byte) int {
	if depth >= row.MaxDepth {
		return s.exceed(i, errTooDeep)
	}
	i, more := s.firstItem(i, closer)
	for more {
		if closer == '}' {
			i = s.skipName(i)
			if i == failed {
				return failed
			}
		}
		i, more = s.nextItem(s.skipValue(i, depth+1), closer)
	}
	return i
}

// firstItem passes an opening bracket. It returns where the first item starts or, if there is none, where the whole ends.
func (s *scanner) firstItem(i int, closer byte) (next int, more bool) {
	i = s.skipSpace(i + 1)
	if s.at(i) == closer {
		return i + 1, false
	}
	return i, true
}

// nextItem is like firstItem, for what follows an item that ends at i. That may be failed.
func (s *scanner) nextItem(i int, closer byte) (next int, more bool) {
	i = s.skipSpace(i)
	switch b := s.at(i); {
	case b == ',':
		return s.skipSpace(i + 1), true
	case b == closer:
		return i + 1, false
	case i == failed:
		return failed, false
	case closer == '}':
		return s.fail(i, `"," or "}"`), false
	}
	return s.fail(i, `"," or "]"`), false
}

// skipName passes the name of a field, and all up to its value.
func (s *scanner) skipName(i int) int {
	if s.at(i) != '"' {
		return s.fail(i, "a name in double quotes")
	}
	return s.skipColon(s.skipRestOfString(i + 1))
}

// skipColon passes what follows a name that ends at i. That may be failed.
func (s *scanner) skipColon(i int) int {
	if i == failed {
		return failed
	}
	i = s.skipSpace(i)
	if s.at(i) != ':' {
		return s.fail(i, `":"`)
	}
	return s.skipSpace(i + 1)
}

// skipRestOfString starts within a string.
func (s *scanner) skipRestOfString(i int) int {
	for ; i != failed; i = s.skipEscape(i) {
		i = skipPlain(s.text, i)
		if s.at(i) == '"' {
			return i + 1
		}
	}
	return failed
}

// These have the lowest and the highest bit of each of a word's bytes.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

// skipPlain returns the index of the next quote, backslash or control character, or len(text).
func skipPlain(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		// Eight bytes are tested at once. Flipping bit 1 makes a quote 0x20, and keeps control characters below that.
		// A subtraction sets the high bit of each byte that is too small, and may spoil only the bytes after such a one.
		word := binary.LittleEndian.Uint64(text[i : i+8])
		quoteOrControl := (word ^ 0x02*ones) - 0x21*ones
		backslash := (word ^ '\\'*ones) - ones
		if found := (quoteOrControl | backslash) &^ word & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// byteOfEscape gives the byte that a backslash and a letter stand for, or 0.
var byteOfEscape = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// skipEscape passes what skipPlain has stopped at, unless that is a quote.
func (s *scanner) skipEscape(i int) int {
	switch {
	case i == len(s.text):
		return s.fail(i, "a closing quote")
	case s.text[i] != '\\':
		return s.fail(i, "a closing quote, or an escape for a control character")
	case byteOfEscape[s.at(i+1)] != 0:
		return i + 2
	case s.at(i+1) != 'u':
		return s.fail(i+1, `one of "\/bfnrtu after a backslash`)
	}
	for j := i + 2; j < i+6; j++ {
		if hexValue(s.at(j)) < 0 {
			return s.fail(j, `four hexadecimal digits after \u`)
		}
	}
	return i + 6
}

func hexValue(b byte) rune {
	switch lower := b | 0x20; {
	case isDigit(b):
		return rune(b - '0')
	case lower >= 'a' && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}

func (s *scanner) skipWord(i int, word string) int {
	for j := range len(word) {
		if s.at(i+j) != word[j] {
			return s.fail(i+j, word)
		}
	}
	return i + len(word)
}

func (s *scanner) skipNumber(i int) int {
	start := i
	if s.at(i) == '-' {
		i++
	}
	switch b := s.at(i); {
	case b == '0':
		i++
	case b == 'I':
		return s.skipWord(i, "Infinity")
	case i == start && !isDigit(b):
		return s.fail(i, "a value")
	default:
		i = s.skipDigits(i)
	}
	return s.skipFraction(i)
}

// skipFraction passes any fraction and exponent after an integer that ends at i. That may be failed.
func (s *scanner) skipFraction(i int) int {
	if s.at(i) == '.' {
		i = s.skipDigits(i + 1)
	}
	if b := s.at(i); b == 'e' || b == 'E' {
		i++
		if sign := s.at(i); sign == '+' || sign == '-' {
			i++
		}
		i = s.skipDigits(i)
	}
	return i
}

func (s *scanner) skipDigits(i int) int {
	if !isDigit(s.at(i)) {
		return s.fail(i, "a digit")
	}
	return endOfDigits(s.text, i+1)
}

// endOfDigits tests eight bytes at once like skipPlain, since the end of a loop over each digit is hard to predict.
func endOfDigits(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		// A digit becomes its value, and the addition sets the high bit of any byte above 9.
		word := binary.LittleEndian.Uint64(text[i:i+8]) ^ '0'*ones
		if found := (word + (0x7f-9)*ones | word) & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}
