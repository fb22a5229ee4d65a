package types

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var errNotArray = errors.New("it is not a JSON array")

// toList takes a List, or text that is a JSON array.
func (c *Converter) toList(v row.Value) (row.Value, error) {
	if v.Kind() == row.List {
		return v, nil
	}
	if v.Kind() != row.Text {
		return v, wrongKind(v)
	}
	p := &c.json
	p.rest = v.Bytes()
	start := len(p.encoded)
	if !p.skip("[") {
		return v, errNotArray
	}
	if err := p.nested(row.List, "]", 1); err != nil {
		return v, err
	}
	p.skipBlanks()
	if len(p.rest) > 0 {
		return v, errNotArray
	}
	list, _ := row.Decode(p.encoded[start:])
	return list, nil
}

// A jsonParser turns the JSON within one cell into encoded values.
type jsonParser struct {
	rest    []byte
	encoded []byte
	// text is the latest string, without its escapes.
	text []byte
}

func (p *jsonParser) skipBlanks() { p.rest = bytes.TrimLeft(p.rest, " \t\r\n") }

func (p *jsonParser) skip(token string) bool {
	p.skipBlanks()
	if !strings.HasPrefix(borrow(p.rest), token) {
		return false
	}
	p.rest = p.rest[len(token):]
	return true
}

// nested reads an array or an object from after its opening bracket.
func (p *jsonParser) nested(kind row.Kind, closing string, depth int) error {
	if depth > row.MaxDepth {
		return fmt.Errorf("it nests more than %d deep", row.MaxDepth)
	}
	var start int
	p.encoded, start = row.Begin(p.encoded, kind)
	for first := true; !p.skip(closing); first = false {
		if !first && !p.skip(",") {
			return errNotArray
		}
		if kind == row.Struct {
			if !p.skip(`"`) || !p.readString() || !p.skip(":") {
				return errNotArray
			}
			p.encoded = row.AppendName(p.encoded, p.text)
		}
		if err := p.value(depth); err != nil {
			return err
		}
	}
	row.End(p.encoded, start)
	return nil
}

var jsonWords = []struct {
	text  string
	value row.Value
}{
	{"null", row.NullValue()}, {"true", row.BoolValue(true)}, {"false", row.BoolValue(false)},
	{"NaN", row.FloatValue(math.NaN())}, {"Infinity", row.FloatValue(math.Inf(1))}, {"-Infinity", row.FloatValue(math.Inf(-1))},
}

func (p *jsonParser) value(depth int) error {
	p.skipBlanks()
	if length := numberLength(p.rest); length > 0 {
		p.encoded = row.Append(p.encoded, row.JSONNumber(p.rest[:length]))
		p.rest = p.rest[length:]
		return nil
	}
	switch {
	case p.skip("["):
		return p.nested(row.List, "]", depth+1)
	case p.skip("{"):
		return p.nested(row.Struct, "}", depth+1)
	case p.skip(`"`):
		if !p.readString() {
			return errNotArray
		}
		p.encoded = row.Append(p.encoded, row.TextValue(p.text))
		return nil
	}
	for _, word := range jsonWords {
		if p.skip(word.text) {
			p.encoded = row.Append(p.encoded, word.value)
			return nil
		}
	}
	return errNotArray
}

// numberLength measures the JSON number that text starts with. It is 0 if there is none.
func numberLength(text []byte) int {
	end := 0
	skip := func(anyOf string) bool {
		found := end < len(text) && strings.IndexByte(anyOf, text[end]) >= 0
		if found {
			end++
		}
		return found
	}
	digits := func() bool {
		start := end
		for end < len(text) && text[end]-'0' <= 9 {
			end++
		}
		return end > start
	}
	skip("-")
	if !skip("0") && !digits() || skip(".") && !digits() {
		return 0
	}
	if skip("eE") {
		skip("+-")
		if !digits() {
			return 0
		}
	}
	return end
}

// readString reads a string from after its opening quote into p.text.
func (p *jsonParser) readString() bool {
	p.text = p.text[:0]
	for len(p.rest) > 0 {
		b := p.rest[0]
		p.rest = p.rest[1:]
		switch {
		case b == '"':
			return true
		case b != '\\':
			p.text = append(p.text, b)
		case !p.readEscape():
			return false
		}
	}
	return false
}

// readEscape reads what follows a backslash.
func (p *jsonParser) readEscape() bool {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if len(p.rest) == 0 {
		return false
	}
	if i := strings.IndexByte(letters, p.rest[0]); i >= 0 {
		p.text = append(p.text, meanings[i])
		p.rest = p.rest[1:]
		return true
	}
	r, ok := parseHex(p.rest, 'u', 4)
	if !ok {
		return false
	}
	p.rest = p.rest[len("uXXXX"):]
	if next, escaped := bytes.CutPrefix(p.rest, []byte{'\\'}); escaped {
		if low, _ := parseHex(next, 'u', 4); utf16.DecodeRune(r, low) != utf8.RuneError {
			r = utf16.DecodeRune(r, low)
			p.rest = next[len("uXXXX"):]
		}
	}
	if utf16.IsSurrogate(r) { // Half a pair is kept as the three bytes of its code point: see row.TextValue.
		p.text = append(p.text, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	} else {
		p.text = utf8.AppendRune(p.text, r)
	}
	return true
}
