// Package fields turns --key and --then-by into sort keys that compare bytewise, with no allocation per line.
// It also has the exact decimal numbers that keys and aggregates share.
package fields

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// wholeLine is the number of the field that is all of a line.
const wholeLine = 0

// field is one entry of a list such as "3n,4r".
type field struct {
	number           int
	numeric, reverse bool
}

// Order says how lines of tab-separated fields are grouped and sorted. It is safe for concurrent use.
type Order struct {
	all     []field // the key's fields, then those that order the lines of one key
	key     []field
	lastKey int  // the key's field that ends last in a line
	inPlace bool // the sort key is a prefix of the line
}

// Parse reads lists such as "1,2" and "3n,4r". Fields count from 1, and 0 is the whole line; n compares numbers,
// and r reverses. The empty key is "1".
func Parse(key, thenBy string) (*Order, error) {
	keyFields, err := parseList("--key", cmp.Or(key, "1"))
	if err != nil {
		return nil, err
	}
	o := &Order{key: keyFields, all: keyFields}
	if thenBy != "" {
		more, err := parseList("--then-by", thenBy)
		if err != nil {
			return nil, err
		}
		o.all = slices.Concat(keyFields, more)
	}
	for _, f := range keyFields {
		if f.number == wholeLine {
			o.lastKey = wholeLine
			break
		}
		o.lastKey = max(o.lastKey, f.number)
	}
	o.inPlace = len(o.all) == 1 && (o.all[0] == field{number: 1} || o.all[0] == field{number: wholeLine})
	return o, nil
}

// ParseWithoutKey is Parse for lines that are all one group. thenBy may be empty too.
func ParseWithoutKey(thenBy string) (*Order, error) {
	if thenBy == "" {
		return &Order{}, nil
	}
	all, err := parseList("--then-by", thenBy)
	return &Order{all: all}, err
}

var fieldSyntax = regexp.MustCompile(`^([0-9]+)(n|r|nr|rn)?$`)

func parseList(flag, list string) ([]field, error) {
	var parsed []field
	for entry := range strings.SplitSeq(list, ",") {
		match := fieldSyntax.FindStringSubmatch(strings.TrimSpace(entry))
		if match == nil {
			return nil, fmt.Errorf("%s %q: %q is not a field; write its number, then n for numeric or r for reverse, as in 1,3nr",
				flag, list, entry)
		}
		number, err := strconv.Atoi(match[1])
		if err != nil {
			return nil, fmt.Errorf("%s %q: field %s is too large", flag, list, match[1])
		}
		parsed = append(parsed, field{number, strings.Contains(match[2], "n"), strings.Contains(match[2], "r")})
	}
	return parsed, nil
}

// Split turns a line, without its newline, into a record. The results point into line and into *buf, which it reuses.
// A missing field is empty. The only error is a numeric field that holds no number.
func (o *Order) Split(buf *[]byte, line []byte) (key, value []byte, err error) {
	if o.inPlace {
		key, _ = cut(line, o.lastKey)
		return key, line[len(key):], nil
	}
	key = (*buf)[:0]
	for _, f := range o.all {
		text, _ := cut(line, f.number)
		start := len(key)
		if f.numeric {
			key, err = appendKeyOfText(key, text)
			if err != nil {
				return nil, nil, notNumeric(line, f.number, err)
			}
		} else {
			key = AppendText(key, text)
		}
		if f.reverse {
			Invert(key[start:])
		}
	}
	*buf = key
	return key, line, nil
}

func notNumeric(line []byte, number int, cause error) error {
	if lacks(line, number) {
		return noField(line, number)
	}
	return fmt.Errorf("field %d of the line %s: %w", number, quote(line), cause)
}

func noField(line []byte, number int) error {
	return fmt.Errorf("the line %s has no field %d: fields are separated by tabs", quote(line), number)
}

func lacks(line []byte, number int) bool { return bytes.Count(line, []byte{'\t'})+1 < number }

// LastField is the highest field number that the order uses.
func (o *Order) LastField() int {
	last := 0
	for _, f := range o.all {
		last = max(last, f.number)
	}
	return last
}

// FieldAfter returns the lowest field that the order uses and a line of so many fields lacks, and the flag that names
// it. The number is 0 if there is none.
func (o *Order) FieldAfter(count int) (number int, flag string) {
	for i, f := range o.all {
		if f.number <= count || number != 0 && f.number >= number {
			continue
		}
		number, flag = f.number, "--key"
		if i >= len(o.key) {
			flag = "--then-by"
		}
	}
	return number, flag
}

// AppendLine appends the line that Split made a record of, exactly as it was.
func (o *Order) AppendLine(dst, key, value []byte) []byte {
	if o.inPlace {
		dst = append(dst, key...)
	}
	return append(dst, value...)
}

// Group is the prefix of a sort key that --key alone decides: what is partitioned and grouped.
// Groups compare as their keys do, and the group of a group is itself.
func (o *Order) Group(key []byte) []byte {
	if len(o.key) == len(o.all) {
		return key
	}
	end := 0
	for _, f := range o.key {
		switch {
		case f.numeric:
			end += numberKeySize(key[end:])
		case f.reverse:
			end += bytes.IndexByte(key[end:], ^terminator) + 1
		default:
			end += bytes.IndexByte(key[end:], terminator) + 1
		}
	}
	return key[:end]
}

// AppendKeyText appends the key fields of a record's line as they were written, joined by tabs.
func (o *Order) AppendKeyText(dst, key, value []byte) []byte {
	if o.inPlace {
		return append(dst, key...)
	}
	for i, f := range o.key {
		if i > 0 {
			dst = append(dst, '\t')
		}
		text, _ := cut(value, f.number)
		dst = append(dst, text...)
	}
	return dst
}

// Rest is what --aggregate works on: the line after the rightmost of its key fields, and after that field's tab.
func (o *Order) Rest(line []byte) []byte {
	_, rest := cut(line, o.lastKey)
	return rest
}

// CheckRest fails if a line ends before its Rest can begin.
func (o *Order) CheckRest(line []byte) error {
	switch {
	case o.lastKey == wholeLine:
		return fmt.Errorf("the line %s has no number after its key, which is the whole line", quote(line))
	case lacks(line, o.lastKey):
		return noField(line, o.lastKey)
	case lacks(line, o.lastKey+1):
		return fmt.Errorf("the line %s has no number after its key: fields are separated by tabs", quote(line))
	}
	return nil
}

// cut returns one field of a line, and what follows that field's tab.
func cut(line []byte, number int) (text, rest []byte) {
	if number == wholeLine {
		return line, nil
	}
	for ; ; number-- {
		tab := bytes.IndexByte(line, '\t')
		switch {
		case tab < 0 && number == 1:
			return line, nil
		case tab < 0:
			return nil, nil
		case number == 1:
			return line[:tab], line[tab+1:]
		}
		line = line[tab+1:]
	}
}

// quote makes users' bytes fit for a message.
func quote(text []byte) string {
	const limit = 200
	if len(text) > limit {
		return fmt.Sprintf("%q... (%d bytes)", text[:limit], len(text))
	}
	return strconv.Quote(string(text))
}
