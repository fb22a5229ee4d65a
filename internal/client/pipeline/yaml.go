package pipeline

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
)

var pipelineFile = yamlfile.Kind{
	Name:           "a pipeline",
	Unreadable:     "cannot read the pipeline file: %w",
	TooLarge:       "%s: a pipeline file may have up to 1 MiB: put long commands in scripts",
	Empty:          "%s: it is empty, and needs a list of steps",
	SecondDocument: "%s: line %d: a second document begins, and a pipeline is one",
	Invalid: "%s: %s (this is not valid YAML; indent with plain spaces, not tabs, and put a command with quotes or " +
		"colons after `|`, on a line of its own)",
}

// A reader reads one pipeline file, whose paths are relative to dir.
type reader struct {
	*yamlfile.Reader
	dir string
}

type (
	value = yamlfile.Value
	keys  = yamlfile.Keys
)

func (r *reader) oneOrMany(v value, each func(value)) {
	if v.Kind == yaml.SequenceNode {
		r.List(v, each)
	} else {
		each(v)
	}
}

func (r *reader) text(v value) string {
	r.Word(v)
	if v.ShortTag() != "!!str" {
		r.Fail(v, "%s needs text; put it in quotes if it is", v.What)
	}
	return v.Value
}

func (r *reader) boolean(v value) (b bool) {
	err := v.Decode(&b)
	if v.ShortTag() != "!!bool" || err != nil {
		r.Fail(v, "%s needs true or false", v.What)
	}
	return b
}

func (r *reader) positive(v value) int64 {
	n := r.Number(v)
	if n < 1 {
		r.Fail(v, "%s needs a whole number above zero", v.What)
	}
	return int64(n)
}

// commaList takes a list as the command line has it, or a YAML list of its items.
func (r *reader) commaList(v value) string { return strings.Join(r.words(v), ",") }

// pairList also takes a mapping, for a list whose items are A=B.
func (r *reader) pairList(v value) string {
	if v.Kind != yaml.MappingNode {
		return r.commaList(v)
	}
	var pairs []string
	r.Pairs(v, func(name string, inner value) { pairs = append(pairs, name+"="+r.Word(inner)) })
	return strings.Join(pairs, ",")
}

// assignments takes a mapping or, as on the command line, NAME=VALUE.
func (r *reader) assignments(v value) map[string]string {
	values := map[string]string{}
	if v.Kind == yaml.MappingNode {
		r.Pairs(v, func(name string, inner value) {
			if name == "" || strings.Contains(name, "=") {
				r.Fail(inner, "%s needs names that are not empty, and hold no =", v.What)
			}
			values[name] = r.Scalar(inner)
		})
		return values
	}
	r.oneOrMany(v, func(entry value) {
		name, text, ok := strings.Cut(entry.Value, "=")
		r.Scalar(entry)
		if !ok || name == "" {
			r.Fail(entry, "%s needs NAME=VALUE, or keys with values", v.What)
		}
		values[name] = text
	})
	return values
}
