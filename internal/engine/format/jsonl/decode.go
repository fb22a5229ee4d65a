package jsonl

import (
	"bytes"
	"hash/maphash"
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// value is like skipValue, and returns the value too. An object is a Struct.
func (s *scanner) value(i, depth int) (v row.Value, end int) {
	first := s.at(i)
	switch first {
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		if n, end := shortInteger(s.text, i); end != failed {
			return row.IntValue(n), end
		}
	case '"':
		text, end := s.stringAt(i)
		return row.TextValue(text), end
	case '{', '[':
		return s.appendNested(i, depth)
	}
	end = s.skipValue(i, depth)
	switch {
	case end == failed:
		return row.Value{}, failed
	case isDigit(s.text[end-1]):
		return row.JSONNumber(s.text[i:end]), end
	case first == 'n':
		return row.NullValue(), end
	case first == 't' || first == 'f':
		return row.BoolValue(first == 't'), end
	case first == 'N':
		return row.FloatValue(math.NaN()), end
	case first == '-':
		return row.FloatValue(math.Inf(-1)), end
	}
	return row.FloatValue(math.Inf(1)), end
}

// shortInteger parses the commonest values in one pass: integers too short to overflow, at the end of a field.
func shortInteger(text []byte, i int) (n int64, end int) {
	const mostDigits = 18
	for j, b := range text[i:min(i+mostDigits+1, len(text))] {
		if b == ',' || b == '}' {
			return n, i + j
		}
		if !isDigit(b) {
			break
		}
		n = 10*n + int64(b-'0')
	}
	return 0, failed
}

// stringAt returns the content of a string. That is part of text unless it has escapes, and then it lasts as long as the row.
func (s *scanner) stringAt(i int) (content []byte, end int) {
	start := i + 1
	i = skipPlain(s.text, start)
	if s.at(i) == '"' {
		return s.text[start:i], i + 1
	}
	mark := len(s.unescaped)
	for s.at(i) != '"' {
		s.unescaped = append(s.unescaped, s.text[start:i]...)
		start = s.appendEscape(i)
		if start == failed {
			return nil, failed
		}
		i = skipPlain(s.text, start)
	}
	s.unescaped = append(s.unescaped, s.text[start:i]...)
	return s.unescaped[mark:], i + 1
}

// appendEscape decodes one escape, or two that are a surrogate pair.
func (s *scanner) appendEscape(i int) int {
	end := s.skipEscape(i)
	if end == failed {
		return failed
	}
	if letter := s.text[i+1]; letter != 'u' {
		s.unescaped = append(s.unescaped, byteOfEscape[letter])
		return end
	}
	r := codeUnit(s.text[i:])
	if !utf16.IsSurrogate(r) {
		s.unescaped = utf8.AppendRune(s.unescaped, r)
		return end
	}
	if pair := utf16.DecodeRune(r, codeUnit(s.text[end:])); pair != utf8.RuneError {
		s.unescaped = utf8.AppendRune(s.unescaped, pair)
		return end + len(`\udc00`)
	}
	// UTF-8 forbids half a pair, so package utf8 would lose it.
	s.unescaped = append(s.unescaped, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	return end
}

// codeUnit returns the value of the \uXXXX that text starts with, or else a negative number.
func codeUnit(text []byte) rune {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return hexValue(text[2])<<12 | hexValue(text[3])<<8 | hexValue(text[4])<<4 | hexValue(text[5])
}

// appendNested appends an array or an object to s.nested.
func (s *scanner) appendNested(i, depth int) (v row.Value, end int) {
	if depth >= row.MaxDepth {
		return row.Value{}, s.exceed(i, errTooDeep)
	}
	kind, closer := row.List, byte(']')
	if s.text[i] == '{' {
		kind, closer = row.Struct, '}'
	}
	var start int
	s.nested, start = row.Begin(s.nested, kind)
	outerNames := len(s.nameHashes)
	i, more := s.firstItem(i, closer)
	for more {
		if kind == row.Struct {
			var name []byte
			name, i = s.name(i)
			if i == failed {
				break
			}
			s.nested = row.AppendName(s.nested, name)
			s.nameHashes = append(s.nameHashes, maphash.Bytes(nameSeed, name))
		}
		v, i = s.value(i, depth+1)
		if !v.Kind().IsNested() { // A nested value is in its place already.
			s.nested = row.Append(s.nested, v)
		}
		i, more = s.nextItem(i, closer)
	}
	if i == failed {
		return row.Value{}, failed
	}
	if hasRepeats(s.nameHashes[outerNames:]) {
		s.dropRepeatedNames(start)
	}
	s.nameHashes = s.nameHashes[:outerNames]
	return row.End(s.nested, start), i
}

// name is like skipName, and returns the name too.
func (s *scanner) name(i int) (name []byte, end int) {
	if s.at(i) != '"' {
		return nil, s.skipName(i)
	}
	name, i = s.stringAt(i)
	return name, s.skipColon(i)
}

var nameSeed = maphash.MakeSeed()

// hasRepeats reorders hashes.
func hasRepeats(hashes []uint64) bool {
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) < len(hashes)
}

// dropRepeatedNames rewrites the struct that s.nested ends with.
func (s *scanner) dropRepeatedNames(start int) {
	var names []string
	var values []row.Value
	for name, value := range row.End(bytes.Clone(s.nested[start:]), 0).Entries() {
		names = append(names, string(name.Bytes()))
		values = append(values, value)
	}
	s.nested, _ = row.Begin(s.nested[:start], row.Struct)
	names, sources := distinct(names)
	for i, name := range names {
		s.nested = row.Append(row.AppendName(s.nested, name), values[sources[i]])
	}
}

// distinct returns each name once, where it comes first, with the index at which it comes last. So a name that an object
// repeats has its last value, as in Python, JavaScript and jq.
func distinct(all []string) (names []string, sources []int) {
	places := make(map[string]int, len(all))
	for i, name := range all {
		if place, seen := places[name]; seen {
			sources[place] = i
			continue
		}
		places[name] = len(names)
		names = append(names, name)
		sources = append(sources, i)
	}
	return names, sources
}
