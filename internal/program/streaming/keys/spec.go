// Package keys holds Hadoop's partitioners and its key-field comparator. The comparator becomes a sort key that
// compares bytewise, so that Hadoop's jobs use the same sort and merge as all others.
package keys

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// A Spec is a list of ranges in a key, such as "-k2,2nr -k1,1". One with no ranges is what no options mean.
type Spec struct {
	separator byte
	ranges    []keyRange
}

// A position counts fields and bytes from 1. At the end of a range, 0 stands for the last.
type position struct{ field, char int }

type keyRange struct {
	from, to position
	ordering
}

type ordering struct{ numeric, reverse bool }

func parseOrdering(letters string) ordering {
	return ordering{strings.Contains(letters, "n"), strings.Contains(letters, "r")}
}

var rangeSyntax = lazy.Regexp(`^(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// Parse reads options for keys whose fields end at separator. Like Hadoop, it skips words that it does not know.
func Parse(options string, separator byte) (Spec, error) {
	s := Spec{separator: separator}
	if options == "" {
		return s, nil
	}
	var globalFlags string
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		if word := words[0]; word == "-n" || word == "-r" || word == "-nr" {
			globalFlags += word
		}
		text, isRange := strings.CutPrefix(words[0], "-k")
		if !isRange {
			continue
		}
		if text == "" && len(words) > 1 {
			words = words[1:]
			text = words[0]
		}
		r, ok := parseRange(text)
		if !ok {
			return s, fmt.Errorf("%q is not a range: write -kF[.C][nr][,G[.D][nr]], counting from 1", "-k"+text)
		}
		s.ranges = append(s.ranges, r)
	}
	if len(s.ranges) == 0 {
		s.ranges = []keyRange{{from: position{1, 1}}}
	}
	for i, r := range s.ranges {
		if r.ordering == (ordering{}) {
			s.ranges[i].ordering = parseOrdering(globalFlags)
		}
	}
	return s, nil
}

func parseRange(text string) (r keyRange, ok bool) {
	match := rangeSyntax().FindStringSubmatch(text)
	if match == nil {
		return r, false
	}
	number := func(group, absent int) int {
		if n, err := strconv.Atoi(match[group]); err == nil {
			return n
		}
		return absent
	}
	r = keyRange{position{number(1, 0), number(2, 1)}, position{number(4, 0), number(5, 0)}, parseOrdering(match[3] + match[6])}
	return r, r.from.field > 0 && r.from.char > 0
}

// cut returns a range's bytes, unless it starts past the key's end.
func (s Spec) cut(key []byte, r keyRange) (text []byte, present bool) {
	start := s.fieldStart(key, r.from.field) + r.from.char - 1
	if start >= len(key) {
		return nil, false
	}
	end := len(key)
	if r.to.field > 0 {
		last := s.fieldStart(key, r.to.field)
		if r.to.char > 0 {
			end = min(end, last+r.to.char)
		} else if length := bytes.IndexByte(key[last:], s.separator); length >= 0 {
			end = last + length
		}
	}
	return key[start:max(start, end)], true
}

// fieldStart is the key's length for a field that it does not have.
func (s Spec) fieldStart(key []byte, field int) (start int) {
	for ; field > 1; field-- {
		length := bytes.IndexByte(key[start:], s.separator)
		if length < 0 {
			return len(key)
		}
		start += length + 1
	}
	return start
}
