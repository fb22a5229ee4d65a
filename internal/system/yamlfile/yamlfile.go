// Package yamlfile reads a YAML file value by value, so that every error names a line. No error quotes a value, which
// may be a secret. The package knows nothing of the keys of any kind of file.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxBytes bounds the size of a file.
	MaxBytes = 1 << 20
	// maxExpanded bounds its size once its aliases are expanded.
	maxExpanded = 2 << 20
)

// A Kind holds the words that errors use for one kind of file. All but Name are formats for fmt.Errorf.
type Kind struct {
	Name           string // such as "a pipeline"
	Unreadable     string // takes the cause
	TooLarge       string // takes the path
	Empty          string // takes the path
	SecondDocument string // takes the path and the line
	Invalid        string // takes the path and the parser's message
}

// A Reader walks one file. It keeps the first error, so its caller need only check Err at the end.
type Reader struct {
	Path string
	Err  error

	expanded int
}

// A Value is a node of the file.
type Value struct {
	*yaml.Node
	// What is what errors call it.
	What string
	// line is the line of its key, if it has one.
	line int
}

// Open parses a file that holds one document, and returns the document's top value.
func Open(path string, kind Kind) (*Reader, Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Value{}, fmt.Errorf(kind.Unreadable, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, Value{}, fmt.Errorf(kind.Unreadable, err)
	}
	if len(text) > MaxBytes {
		return nil, Value{}, fmt.Errorf(kind.TooLarge, path)
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&first)
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, Value{}, fmt.Errorf(kind.SecondDocument, path, second.Line)
	case !errors.Is(err, io.EOF):
		return nil, Value{}, fmt.Errorf(kind.Invalid, path, strings.TrimPrefix(err.Error(), "yaml: "))
	case len(first.Content) == 0:
		return nil, Value{}, fmt.Errorf(kind.Empty, path)
	}
	var lines [][]rune
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		lines = append(lines, []rune(line))
	}
	top := first.Content[0]
	restoreBareTags(top, lines)
	return &Reader{Path: path}, Value{top, kind.Name, top.Line}, nil
}

// restoreBareTags gives a tag to each value that starts with a lone "!", so that Scalar refuses it. The decoder
// silently drops the "!", which would invert the meaning of a shell command.
func restoreBareTags(node *yaml.Node, lines [][]rune) {
	if node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 && node.Line <= len(lines) {
		line, at := lines[node.Line-1], node.Column-1
		if node.Anchor != "" && at < len(line) && line[at] == '&' {
			at += len("& ") + len(node.Anchor)
		}
		if at < len(line) && line[at] == '!' {
			node.Tag = "!bare"
		}
	}
	for _, inner := range node.Content {
		restoreBareTags(inner, lines)
	}
}

// Position returns the file and line of a value.
func (r *Reader) Position(v Value) string { return fmt.Sprintf("%s: line %d", r.Path, v.line) }

// Fail records an error at a value, unless there is an earlier one.
func (r *Reader) Fail(v Value, format string, args ...any) {
	if r.Err == nil {
		r.Err = fmt.Errorf("%s: %w", r.Position(v), fmt.Errorf(format, args...))
	}
}

// Expand adds to the expanded size of the file, and reports whether that is still within its limit.
func (r *Reader) Expand(size int) bool {
	r.expanded += size
	return r.expanded <= maxExpanded
}

// visit follows an alias. After an error it returns an empty node, which ends the walk.
func (r *Reader) visit(node *yaml.Node, what string, line int) Value {
	v := Value{node, what, line}
	if node.Kind == yaml.AliasNode {
		v.Node = node.Alias
	}
	fits := r.Expand(1 + len(v.Value))
	if !fits {
		r.Fail(v, "the file's aliases expand to more than 2 MiB")
	}
	if r.Err != nil {
		v.Node = &yaml.Node{}
	}
	return v
}

// Pairs calls each for the keys of a mapping, in order.
func (r *Reader) Pairs(v Value, each func(key string, v Value)) {
	if v.Kind != yaml.MappingNode {
		r.Fail(v, "%s needs keys with values", v.What)
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(v.Content, 2) {
		line := pair[0].Line
		key := r.Scalar(r.visit(pair[0], "a key", line))
		inner := r.visit(pair[1], fmt.Sprintf("%.40q", key), line)
		if seen[key] > 0 {
			r.Fail(inner, "%s is given twice, first on line %d", inner.What, seen[key])
		}
		seen[key] = line
		if r.Err != nil {
			return
		}
		each(key, inner)
	}
}

// Keys holds the reader of each key that a mapping may have.
type Keys map[string]func(Value)

// Mapping calls the reader of each key of a mapping, and refuses a key that has none.
func (r *Reader) Mapping(v Value, known Keys) {
	r.Pairs(v, func(key string, inner Value) {
		if read := known[key]; read != nil {
			read(inner)
			return
		}
		r.Fail(inner, "unknown key %s; %s takes %s", inner.What, v.What, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	})
}

// List calls each for the entries of a list, and refuses an empty list.
func (r *Reader) List(v Value, each func(Value)) {
	if v.Kind != yaml.SequenceNode || len(v.Content) == 0 {
		r.Fail(v, "%s needs a list, with a dash before each entry", v.What)
		return
	}
	for _, node := range v.Content {
		entry := r.visit(node, v.What, node.Line)
		if r.Err == nil {
			each(entry)
		}
	}
}

// Scalar returns a value as it was written, so that 1.10 and 007 stay what they are.
func (r *Reader) Scalar(v Value) string {
	switch {
	case v.Kind != yaml.ScalarNode:
		r.Fail(v, "%s needs one value; put it in quotes if it starts with [ or {", v.What)
	case v.ShortTag() == "!!null":
		r.Fail(v, "%s has no value", v.What)
	case !strings.HasPrefix(v.ShortTag(), "!!"):
		r.Fail(v, "%s starts with !, and so needs quotes", v.What)
	}
	return v.Value
}

// Word returns a scalar that is not empty.
func (r *Reader) Word(v Value) string {
	if r.Scalar(v) == "" {
		r.Fail(v, "%s is empty", v.What)
	}
	return v.Value
}

// Number returns a decimal number, 0 or more. The decoder would read 010 as eight, and takes 08 for a float.
func (r *Reader) Number(v Value) int {
	n, err := strconv.Atoi(v.Value)
	if v.ShortTag() == "!!str" || err != nil || n < 0 {
		r.Fail(v, "%s needs a whole number, 0 or more", v.What)
	}
	return n
}
