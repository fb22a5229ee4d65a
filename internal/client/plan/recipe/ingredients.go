package recipe

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// Steps is the name of whatever follows from other settings, or stands for files that a Recipe lists one by one.
	Steps = "the steps"
	// Version is that of the format of a job.
	Version = "Sheaf's version"

	derived = Steps
	// inputColumns follow from other settings too, or else from the input.
	inputColumns = "the input's columns"

	whatIsRead  = "what is read"
	columnsRead = "the columns that are read"
	goBinary    = "the Go binary"
	shaping     = "select() or cast()"
)

// settingNames holds the fields of a spec that are not named as their flags are.
// A field whose name another message also has is listed with that of its own.
var settingNames = map[string]string{
	"Spec.format": Version, "builtin": "the program", "index": "the program", "binary": goBinary,
	"params": "--param ", "env": "--env ", "variables": "$", "ok_exits": "--ok-exit", "input_mappers": "an input's mapper",
	"file_paths": whatIsRead, "result": whatIsRead, "Output.name": "the result's name",
	"compression": "--compress", "omit_empty": "-lazyOutput", "formats": "--raw", "marks": "--raw", "endings": "--raw",
	"RowReading.columns": columnsRead, "all_columns": columnsRead, "Schema.columns": "--output-columns",
	"aggregates": "--aggregate", "first": "--aggregate", "left_key": "--on", "right_key": "--on", "whole_row": "the key",
	"source_column": "with_source()", "map_output": shaping, "reduce_output": shaping, "then": shaping,
	"usual_columns": inputColumns, "describing": inputColumns, "Writing.columns": inputColumns, "right_columns": inputColumns,
}

// derivedFields are those that no flag sets. All fields of a Stage but its variables are such.
var derivedFields = []string{
	"compress_shuffle", "suffix", "python", "step", "writes_rows", "columns_from", "whole", "named", "required", "needs_utf8",
	"spellings", "Join.columns", "or_lines", "lines_suffix", "line_column", "order_column", "drops_key", "results",
}

func nameOf(field protoreflect.FieldDescriptor) string {
	parent, own := string(field.Parent().Name()), string(field.Name())
	for _, key := range []string{parent + "." + own, own} {
		if name, listed := settingNames[key]; listed {
			return name
		}
		if slices.Contains(derivedFields, key) {
			return derived
		}
	}
	if parent == "Stage" {
		return derived
	}
	return "--" + strings.ReplaceAll(own, "_", "-")
}

func isDerived(name string) bool { return name == derived || name == inputColumns }

// ingredients holds settings by the names that users know. Several settings may share one.
type ingredients map[string]*ingredient

type ingredient struct {
	values []byte
	// ofStep says that each step of a job has its own, and secret that it may be a password.
	ofStep, secret bool
}

func (all ingredients) add(name string, values ...[]byte) *ingredient {
	if all[name] == nil {
		all[name] = &ingredient{}
	}
	in := all[name]
	for _, value := range values {
		in.values = appendDelimited(in.values, value)
	}
	return in
}

func (all ingredients) addAll(others ...ingredients) {
	for _, other := range others {
		for name, in := range other {
			all.add(name, in.values).ofStep = in.ofStep
		}
	}
}

// addMessage adds every field that is set.
func (all ingredients) addMessage(message proto.Message) {
	m := message.ProtoReflect()
	all.addFields(m, string(m.Descriptor().Name()))
}

// addFields adds the fields of the message at a path such as "Step.grouping".
func (all ingredients) addFields(m protoreflect.Message, path string) {
	ofStep := strings.HasPrefix(path, "Step") || strings.HasPrefix(path, "Source")
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) {
			continue
		}
		name, value, at := nameOf(field), m.Get(field), path+"."+string(field.Name())
		switch {
		case !isDerived(name) && field.IsMap():
			for key, entry := range value.Map().Range {
				in := all.add(name+key.String(), []byte(at), []byte(entry.String()))
				in.ofStep, in.secret = ofStep, true
			}
		case !isDerived(name) && field.Message() != nil && !field.IsList():
			all.add(derived, []byte(at)) // Even an empty message may mean something.
			all.addFields(value.Message(), at)
		default:
			alone := m.New()
			alone.Set(field, value)
			all.add(name, []byte(at), encode(alone.Interface())).ofStep = ofStep && name != goBinary && !isDerived(name)
		}
	}
}

// sum returns a hash of the ingredients, and of an earlier sum if there is one.
func (all ingredients) sum(earlier []byte) []byte {
	text := appendDelimited(nil, earlier)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		text = appendDelimited(appendDelimited(text, []byte(name)), all[name].values)
	}
	sum := sha256.Sum256(text)
	return sum[:16]
}

func appendDelimited(text, value []byte) []byte {
	return append(binary.AppendUvarint(text, uint64(len(value))), value...)
}

func encode(message proto.Message) []byte {
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(message) // A spec has no field that can be invalid.
	return data
}

// cloneWithout copies a message but for some fields, which may be large.
func cloneWithout[M proto.Message](message M, names ...protoreflect.Name) M {
	shallow := message.ProtoReflect().New()
	for field, value := range message.ProtoReflect().Range {
		if !slices.Contains(names, field.Name()) {
			shallow.Set(field, value)
		}
	}
	return proto.Clone(shallow.Interface()).(M)
}
