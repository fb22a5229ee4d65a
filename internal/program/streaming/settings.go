package streaming

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/program/streaming/keys"
)

// The input formats.
const (
	TextInput     = "mapred.TextInputFormat"
	KeyValueInput = "mapred.KeyValueTextInputFormat"
	NLineInput    = "mapred.lib.NLineInputFormat"
)

// Format returns the job's input format.
func (r *Reader) Format() string {
	return cmp.Or(r.Class(InputFormat, TextInput, KeyValueInput, NLineInput), TextInput)
}

// Aggregates reports whether a reducer is the built-in one, rather than a command.
func Aggregates(reducer string) bool { return strings.EqualFold(reducer, "aggregate") }

// settings is what the properties mean for a task.
type settings struct {
	format string
	// ignoreKey says that the mapper reads only the input's values.
	ignoreKey                   bool
	inputSeparator              byte
	mapFraming, reduceFraming   framing
	partSeparator               []byte
	order                       keys.Spec
	partitionBy                 *keys.Spec // nil for the default partitioner
	ignoreExitStatus, aggregate bool
	reporterPrefix              string
	longestVariable             int // negative for no limit
}

// A framing says how key-value pairs become a command's input lines, and how its output lines become pairs: in and out
// are the separators, and keyFields is how many fields of an output line are the key.
type framing struct {
	in, out   []byte
	keyFields int
}

func parseSettings(p Properties) (*settings, error) {
	r := &Reader{Properties: p}
	s := &settings{
		format:           r.Format(),
		inputSeparator:   r.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")[0],
		mapFraming:       r.framing("map"),
		reduceFraming:    r.framing("reduce"),
		partSeparator:    r.separator("mapreduce.output.textoutputformat.separator"),
		ignoreExitStatus: !r.Bool("stream.non.zero.exit.is.failure", true),
		aggregate:        Aggregates(p.Command(Reducer)),
		reporterPrefix:   cmp.Or(r.Get("stream.stderr.reporter.prefix"), "reporter:"),
		longestVariable:  r.Int("stream.jobconf.truncate.limit", -1, -1),
	}
	const ignoreKey = "stream.map.input.ignoreKey"
	s.ignoreKey = r.Bool(ignoreKey, s.format == TextInput)
	if !s.ignoreKey && s.format == TextInput {
		r.Refuse(ignoreKey, "only NLineInputFormat gives a mapper the offsets of lines")
	}
	if r.Class("mapreduce.job.output.key.comparator.class",
		"mapred.lib.KeyFieldBasedComparator", "mapreduce.lib.partition.KeyFieldBasedComparator") != "" {
		const name = "mapreduce.partition.keycomparator.options"
		s.order = r.keySpec(name, r.Get(name))
	}
	const byFields = "mapred.lib.KeyFieldBasedPartitioner"
	if r.Class(Partitioner, byFields, "mapred.lib.HashPartitioner") == byFields {
		s.partitionBy = new(r.partitionSpec())
	}
	return s, r.Err
}

func (r *Reader) framing(name string) framing {
	return framing{
		in:        r.separator("stream." + name + ".input.field.separator"),
		out:       r.separator("stream." + name + ".output.field.separator"),
		keyFields: r.Int("stream.num."+name+".output.key.fields", 1, 1),
	}
}

func (r *Reader) partitionSpec() keys.Spec {
	const count, options = "num.key.fields.for.partition", "mapreduce.partition.keypartitioner.options"
	switch n := r.Int(count, -1, 0); {
	case n == 0:
		return keys.Spec{}
	case n > 0:
		return r.keySpec(count, fmt.Sprintf("-k1,%d", n))
	}
	return r.keySpec(options, r.Get(options))
}

func (r *Reader) keySpec(name, options string) keys.Spec {
	const separatorName = "mapreduce.map.output.key.field.separator"
	separator := r.separator(separatorName)
	if len(separator) > 1 && strings.Contains(options, "-k") {
		r.Refuse(separatorName, `want one byte (\t is no escape: in bash, write $'\t')`)
	}
	spec, err := keys.Parse(options, separator[0])
	if err != nil {
		r.Refuse(name, err.Error())
	}
	return spec
}

// cut divides a command's line at the separator that ends its key.
func (s framing) cut(line []byte) (key, value []byte) {
	end := -len(s.out)
	for range s.keyFields {
		end += len(s.out)
		length := bytes.Index(line[end:], s.out)
		if length < 0 {
			return line, nil
		}
		end += length
	}
	return line[:end], line[end+len(s.out):]
}
