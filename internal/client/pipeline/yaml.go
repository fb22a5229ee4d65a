package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxBytes bounds the file, and maxExpanded what its aliases make of it.
const maxBytes, maxExpanded = 1 << 20, 2 << 20

// A reader walks the file's nodes by hand, so that every error has a line. It keeps the first, and no error quotes a
// value, which may be a secret.
type reader struct {
	path, dir string
	expanded  int
	err       error
}

func parse(from io.Reader) (*yaml.Node, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxBytes {
		return nil, errors.New("a pipeline file may have up to 1 MiB: put long commands in scripts")
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err = decoder.Decode(&first); err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, fmt.Errorf("line %d: a second document begins, and a pipeline is one", second.Line)
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s (this is not valid YAML; indent with plain spaces, not tabs, and put a command with quotes or "+
			"colons after `|`, on a line of its own)", strings.TrimPrefix(err.Error(), "yaml: "))
	case len(first.Content) == 0:
		return nil, errors.New("it is empty, and needs a list of steps")
	}
	var lines [][]rune
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		lines = append(lines, []rune(line))
	}
	restoreBareTags(&first, lines)
	return first.Content[0], nil
}

// restoreBareTags marks each value that starts with a lone !. The decoder drops that, and so would invert a command.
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

// A value is a node, and what errors call it.
type value struct {
	*yaml.Node
	what string
	// line is that of its key, if it has one.
	line int
}

func (r *reader) place(v value) string { return fmt.Sprintf("%s: line %d", r.path, v.line) }

func (r *reader) fail(v value, message string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %s", r.place(v), fmt.Sprintf(message, args...))
	}
}

// visit follows an alias. After an error it returns an empty node, which ends the walk.
func (r *reader) visit(node *yaml.Node, what string, line int) value {
	v := value{node, what, line}
	if node.Kind == yaml.AliasNode {
		v.Node = node.Alias
	}
	r.expanded += 1 + len(v.Value)
	if r.expanded > maxExpanded {
		r.fail(v, "the file's aliases expand to more than 2 MiB")
	}
	if r.err != nil {
		v.Node = &yaml.Node{}
	}
	return v
}

// pairs calls each for the keys of a mapping, in order.
func (r *reader) pairs(v value, each func(key string, v value)) {
	if v.Kind != yaml.MappingNode {
		r.fail(v, "%s needs keys with values", v.what)
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(v.Content, 2) {
		line := pair[0].Line
		key := r.scalar(r.visit(pair[0], "a key", line))
		inner := r.visit(pair[1], fmt.Sprintf("%.40q", key), line)
		if seen[key] > 0 {
			r.fail(inner, "%s is given twice, first on line %d", inner.what, seen[key])
		}
		seen[key] = line
		if r.err != nil {
			return
		}
		each(key, inner)
	}
}

// keys holds the reader of each key that a mapping may have.
type keys map[string]func(value)

func (r *reader) mapping(v value, known keys) {
	r.pairs(v, func(key string, inner value) {
		if read := known[key]; read != nil {
			read(inner)
			return
		}
		r.fail(inner, "unknown key %s; %s takes %s", inner.what, v.what, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	})
}

func (r *reader) list(v value, each func(value)) {
	if v.Kind != yaml.SequenceNode || len(v.Content) == 0 {
		r.fail(v, "%s needs a list, with a dash before each entry", v.what)
		return
	}
	for _, node := range v.Content {
		if entry := r.visit(node, v.what, node.Line); r.err == nil {
			each(entry)
		}
	}
}

func (r *reader) oneOrMany(v value, each func(value)) {
	if v.Kind == yaml.SequenceNode {
		r.list(v, each)
	} else {
		each(v)
	}
}

// scalar returns a value as it was written, so that 1.10 and 007 stay what they are.
func (r *reader) scalar(v value) string {
	switch {
	case v.Kind != yaml.ScalarNode:
		r.fail(v, "%s needs one value; put it in quotes if it starts with [ or {", v.what)
	case v.ShortTag() == "!!null":
		r.fail(v, "%s has no value", v.what)
	case !strings.HasPrefix(v.ShortTag(), "!!"):
		r.fail(v, "%s starts with !, and so needs quotes", v.what)
	}
	return v.Value
}

// word is a scalar that is not empty.
func (r *reader) word(v value) string {
	if r.scalar(v) == "" {
		r.fail(v, "%s is empty", v.what)
	}
	return v.Value
}

func (r *reader) text(v value) string {
	r.word(v)
	if v.ShortTag() != "!!str" {
		r.fail(v, "%s needs text; put it in quotes if it is", v.what)
	}
	return v.Value
}

// number is decimal, as on the command line. The decoder would read 010 as eight, and takes 08 for a float.
func (r *reader) number(v value) int {
	n, err := strconv.Atoi(v.Value)
	if v.ShortTag() == "!!str" || err != nil || n < 0 {
		r.fail(v, "%s needs a whole number, 0 or more", v.what)
	}
	return n
}

func (r *reader) boolean(v value) (b bool) {
	if v.ShortTag() != "!!bool" || v.Decode(&b) != nil {
		r.fail(v, "%s needs true or false", v.what)
	}
	return b
}

// assignments takes a mapping or, as on the command line, NAME=VALUE.
func (r *reader) assignments(v value) map[string]string {
	values := map[string]string{}
	if v.Kind == yaml.MappingNode {
		r.pairs(v, func(name string, inner value) {
			if name == "" || strings.Contains(name, "=") {
				r.fail(inner, "%s needs names that are not empty, and hold no =", v.what)
			}
			values[name] = r.scalar(inner)
		})
		return values
	}
	r.oneOrMany(v, func(entry value) {
		name, text, ok := strings.Cut(entry.Value, "=")
		r.scalar(entry)
		if !ok || name == "" {
			r.fail(entry, "%s needs NAME=VALUE, or keys with values", v.what)
		}
		values[name] = text
	})
	return values
}
