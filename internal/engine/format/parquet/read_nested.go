package parquet

import (
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A fieldReader reads a field from the entries of its leaves.
type fieldReader struct {
	*schemaField
	children []*fieldReader
	// columns has all the leaves below it. The first tells the value's shape, and the others must agree.
	columns []*columnReader
}

// An assembler builds the nested values of a row.
type assembler struct {
	encoded []byte
	limit   int
}

// read returns a field's value in the next row. It lasts until encoded is emptied.
func (a *assembler) read(f *fieldReader) (row.Value, error) {
	start := len(a.encoded)
	if err := a.appendValue(f, 0, 0); err != nil {
		return row.Value{}, err
	}
	v, _ := row.Decode(a.encoded[start:])
	return v, nil
}

// appendValue takes one value of a field. Each leaf's first entry of it must have that repetition level, and at least
// the definition level that what holds the field has been found to have.
func (a *assembler) appendValue(f *fieldReader, repetition, leastDefinition uint32) error {
	if len(a.encoded) > a.limit {
		return rowTooLong(a.limit)
	}
	if len(f.columns) == 0 { // A group without leaves stores nothing.
		a.encoded = row.Append(a.encoded, row.NullValue())
		return nil
	}
	first := f.columns[0]
	if err := first.ready(); err != nil {
		return err
	}
	definition := first.definitions[first.next]
	switch {
	case definition < leastDefinition:
		return first.named(errLevels)
	case f.leaf >= 0:
		a.encoded = row.Append(a.encoded, first.values[first.next])
	case definition < f.definition:
		a.encoded = row.Append(a.encoded, row.NullValue())
	case f.typ.Kind == model.Type_KIND_STRUCT:
		return a.appendStruct(f, repetition)
	default:
		return a.appendRepeated(f, repetition, definition == f.definition)
	}
	return f.passEntry(repetition, definition)
}

// passEntry moves each leaf past an entry that has these levels.
func (f *fieldReader) passEntry(repetition, definition uint32) error {
	for _, c := range f.columns {
		if err := c.ready(); err != nil {
			return err
		}
		if c.repetitions[c.next] != repetition || c.definitions[c.next] != definition {
			return c.named(errLevels)
		}
		c.next++
	}
	return nil
}

func (a *assembler) appendStruct(f *fieldReader, repetition uint32) error {
	var start int
	a.encoded, start = row.Begin(a.encoded, row.Struct)
	for i, child := range f.children {
		a.encoded = row.AppendName(a.encoded, f.typ.Fields[i].Name)
		if err := a.appendValue(child, repetition, f.definition); err != nil {
			return err
		}
	}
	row.End(a.encoded, start)
	return nil
}

// appendRepeated takes a list or a map.
func (a *assembler) appendRepeated(f *fieldReader, repetition uint32, empty bool) error {
	kind := row.List
	if f.typ.Kind == model.Type_KIND_MAP {
		kind = row.Map
	}
	var start int
	a.encoded, start = row.Begin(a.encoded, kind)
	if empty {
		return f.passEntry(repetition, f.definition)
	}
	first := f.columns[0]
	for {
		for _, child := range f.children {
			if err := a.appendValue(child, repetition, f.definition+1); err != nil {
				return err
			}
		}
		if first.atEnd() {
			break
		}
		if err := first.ready(); err != nil {
			return err
		}
		if first.repetitions[first.next] <= f.repetition {
			break
		}
		repetition = f.repetition + 1
	}
	row.End(a.encoded, start)
	return nil
}
