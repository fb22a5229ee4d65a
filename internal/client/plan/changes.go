package plan

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const stepsChanged, columnsChanged = "the steps", "the columns that are read"

// settingNames holds the fields of a spec that are not named as their flags are. "" is for one that follows from others.
// A field whose name another message also has is listed with that of its own.
var settingNames = map[string]string{
	"name": "", "step_names": "", "platform": "", "steps": "", "stages": "", "suffix": "", "plan": "", "splits": "",
	"Spec.format": "Sheaf's version", "builtin": "the program", "binary": "the Go binary", "params": "--param", "ok_exits": "--ok-exit",
	"index": "the program", "file_paths": "what is read", "input_mappers": "an input's mapper",
	"compression": "--compress", "omit_empty": "-lazyOutput", "formats": "--raw", "marks": "--raw", "endings": "--raw",
	"Output.name": "the result's name", "python": "",

	"sources": "what is read", "step": "", "first_split": "", "writes_rows": "", "usual_columns": "", "describing": "", "columns_from": "",
	"required_columns": "", "whole": "", "named": "", "required": "", "needs_utf8": "", "spellings": "",
	"RowReading.columns": columnsChanged, "all_columns": columnsChanged, "Join.columns": "", "right_columns": "", "Writing.columns": "",
	"Schema.columns": "--output-columns", "aggregates": "--aggregate", "first": "--aggregate", "right_key": "--on",
	"or_lines": "", "lines_suffix": "", "line_column": "", "order_column": "", "drops_key": "", "results": "", "result": "what is read",
	"source_column": "with_source()", "whole_row": "the key", "map_output": "select() or cast()", "reduce_output": "select() or cast()",
	"then": "select() or cast()",
}

// changedSettings names the flags in which two specs differ.
func changedSettings(was, now *model.Spec) []string {
	names := changedFields(was.Identity().ProtoReflect(), now.Identity().ProtoReflect())
	old, steps := withoutDescribing(was.Steps), withoutDescribing(now.Steps)
	for i := range min(len(old), len(steps)) {
		for _, name := range changedFields(old[i].ProtoReflect(), steps[i].ProtoReflect()) {
			if name == "--key" && steps[i].Grouping.GetJoin() != nil {
				name = "--on"
			}
			if name == "--mapper" && now.Reading.GetFilePaths() {
				name = "the command"
			}
			if len(steps) > 1 && name != settingNames["binary"] {
				name += ofStep(slices.Index(now.Steps, steps[i]))
			}
			names = append(names, name)
		}
	}
	if len(old) != len(steps) {
		names = append(names, stepsChanged)
	}
	return slices.Compact(names)
}

func ofStep(index int) string { return fmt.Sprintf(" of step %d", index+1) }

// withoutDescribing leaves out the steps that learn columns. They follow from the others, and come and go with --format.
func withoutDescribing(steps []*model.Step) []*model.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step *model.Step) bool { return step.Describing != nil })
}

func settingName(field protoreflect.FieldDescriptor) string {
	own := string(field.Name())
	for _, key := range []string{string(field.Parent().Name()) + "." + own, own} {
		if name, listed := settingNames[key]; listed {
			return name
		}
	}
	return "--" + strings.ReplaceAll(own, "_", "-")
}

func changedFields(was, now protoreflect.Message) (names []string) {
	fields := now.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		name := settingName(field)
		a, b := was.Get(field), now.Get(field)
		switch {
		case name == "" || a.Equal(b):
		case field.IsMap():
			for _, key := range changedKeys(entries(a.Map()), entries(b.Map()), protoreflect.Value.Equal) {
				names = append(names, name+" "+key)
			}
		case field.Message() != nil && !field.IsList():
			names = append(names, changedFields(a.Message(), b.Message())...)
		case field.Name() == "sources" && a.List().Len() == b.List().Len():
			for k := range a.List().Len() {
				names = append(names, changedFields(a.List().Get(k).Message(), b.List().Get(k).Message())...)
			}
		default:
			names = append(names, name)
		}
	}
	return names
}

func entries(m protoreflect.Map) map[string]protoreflect.Value {
	all := map[string]protoreflect.Value{}
	for key, value := range m.Range {
		all[key.String()] = value
	}
	return all
}

func changedKeys[V any](was, now map[string]V, equal func(V, V) bool) []string {
	changed := maps.Clone(was)
	for key, value := range now {
		if old, had := was[key]; had && equal(old, value) {
			delete(changed, key)
		} else {
			changed[key] = value
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// A BlobReader returns one of a job's blobs.
type BlobReader func(digest string) ([]byte, error)

// Decode reads a message. It leaves that empty if there is no digest.
func (read BlobReader) Decode(digest string, message proto.Message) error {
	if digest == "" {
		return nil
	}
	data, err := read(digest)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

// changedFiles names the files, functions, programs and variables in which a stage differs from the one that had its name.
func (p *Planned) changedFiles(was *model.Spec, read BlobReader) (names []string) {
	var unused []string
	for _, stage := range p.Spec.Stages {
		i := slices.IndexFunc(was.Stages, func(old *model.Stage) bool { return old.Name == stage.Name })
		if i < 0 || proto.Equal(was.Stages[i], stage) {
			continue
		}
		old, oldErr := readUsed(was.Stages[i], read)
		now, err := readUsed(stage, p.readOr(read))
		if oldErr != nil || err != nil { // These names only go into a message, so a vaguer one will do.
			return []string{"the job's files"}
		}
		names = append(names, now.changedFrom(old)...)
		for _, name := range changedKeys(old.shipped, now.shipped, proto.Equal) {
			unused = append(unused, name+", but nothing in it that a task runs")
		}
	}
	if len(names) == 0 {
		names = unused
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// used is what a stage uses, by the names that users know it by.
type used struct {
	shipped map[string]proto.Message
	// code is set for a Python stage, and then says what counts of the shipped files.
	code map[string]string
	// outside holds digests.
	outside map[string]string
}

func readUsed(stage *model.Stage, read BlobReader) (used, error) {
	bundle, code, outside := new(model.Bundle), new(model.PythonFingerprint), new(model.Outside)
	err := errors.Join(read.Decode(stage.Bundle, bundle), read.Decode(stage.Code, code), read.Decode(stage.Outside, outside))
	u := used{shipped: map[string]proto.Message{}, code: code.Entries, outside: map[string]string{}}
	for _, file := range bundle.Files {
		u.shipped[file.Name] = file
	}
	for _, name := range outside.Variables {
		u.outside["$"+name] = stage.Variables[name]
	}
	for name, digest := range outside.Programs {
		u.outside["the program "+name] = digest
	}
	maps.Copy(u.outside, outside.Files)
	return u, err
}

// changedFrom leaves out a variable or program that only one side names: that follows from a change to the code.
func (u used) changedFrom(old used) []string {
	names := changedKeys(old.shipped, u.shipped, proto.Equal)
	same := func(a, b string) bool { return a == b }
	if u.code != nil && old.code != nil {
		names = changedKeys(old.code, u.code, same)
	}
	for _, name := range changedKeys(old.outside, u.outside, same) {
		was, named := old.outside[name]
		now, stillNamed := u.outside[name]
		if named && stillNamed || filepath.IsAbs(name) && was != now {
			names = append(names, outsideLabel(name))
		}
	}
	return names
}

// readOr reads the planned blobs, and turns to the stored job for the rest: Replan makes only the blobs that have changed.
func (p *Planned) readOr(stored BlobReader) BlobReader {
	return func(digest string) ([]byte, error) {
		i := slices.IndexFunc(p.Blobs, func(blob storage.Blob) bool { return blob.Digest == digest })
		if i < 0 {
			return stored(digest)
		}
		content, err := p.Blobs[i].Open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return io.ReadAll(content)
	}
}
