package jsonl

import (
	"bytes"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// An objectReader makes a row of each object that it is given: of all its fields, or of a selection.
type objectReader struct {
	wanted *selection // nil for all fields
	// expected has the names of the last object, in order. The next one most often has the same, which then need no parsing.
	expected []fieldName

	// These describe the fields of the last object that may be wanted: row.AppendName of each, and their values.
	names  []byte
	fields []field

	cache  row.ColumnsCache
	shapes row.PerColumns[*shape]
	values []row.Value
}

type fieldName struct {
	// written is the text from the name's opening quote up to the value.
	written []byte
	// encoded is row.AppendName of the name, or is empty if the field cannot be wanted.
	encoded []byte
}

type field struct {
	value row.Value
	// objectAt, unless it is 0, is where the text has the value, which is an object that has only been checked so far.
	objectAt int
}

// A shape says how to make a row of the objects that have certain names.
type shape struct {
	columns *row.Columns
	// sources has an index into the object's fields for each column, or absent.
	sources []int
	// inner lists the columns that are to be found within a field.
	inner []innerColumns
	err   error
}

const absent = -1

// mostExpected bounds the names that are remembered from one object to the next.
const mostExpected = 1024

func newObjectReader(wanted *selection) *objectReader { return &objectReader{wanted: wanted} }

// scan checks the object that starts at i, and keeps what row will need of it. isRow is false for a nested one.
func (o *objectReader) scan(s *scanner, i int, isRow bool) int {
	o.names = o.names[:0]
	o.fields = o.fields[:0]
	i, more := s.firstItem(i, '}')
	for count := 0; more; count++ {
		if count == row.MaxColumns && isRow {
			return s.exceed(i, errTooWide)
		}
		place := min(count, mostExpected)
		if place < len(o.expected) && bytes.HasPrefix(s.text[i:], o.expected[place].written) {
			i = s.skipSpace(i + len(o.expected[place].written))
		} else {
			i = o.learnName(s, i, place)
			if i == failed {
				return failed
			}
		}
		if name := o.expected[place].encoded; len(name) > 0 {
			o.names = append(o.names, name...)
			i = o.keepValue(s, i)
		} else {
			i = s.skipValue(i, 0)
		}
		i, more = s.nextItem(i, '}')
	}
	return i
}

// learnName reads a name that was not expected, and expects it at this place from now on.
func (o *objectReader) learnName(s *scanner, i, place int) int {
	name, end := s.name(i)
	if end == failed {
		return failed
	}
	if place == len(o.expected) {
		o.expected = append(o.expected, fieldName{})
	}
	n := &o.expected[place]
	n.written = append(n.written[:0], s.text[i:end]...)
	n.encoded = n.encoded[:0]
	if o.wanted == nil || o.wanted.mayUse(name) {
		n.encoded = row.AppendName(n.encoded, name)
	}
	return end
}

func (o *objectReader) keepValue(s *scanner, i int) int {
	// Only all the names together tell whether an object is wanted whole, or for some field of it.
	if o.wanted != nil && o.wanted.hasPaths && s.at(i) == '{' {
		o.fields = append(o.fields, field{objectAt: i})
		return s.skipValue(i, 0)
	}
	value, end := s.value(i, 0)
	o.fields = append(o.fields, field{value: value})
	return end
}

// row returns the row of the object that scan has just accepted. The only error is that of row.Match.
func (o *objectReader) row(s *scanner) (row.Row, error) {
	shape := o.shapes.Get(o.cache.Get(o.names), o.newShape)
	if shape.err != nil {
		return row.Row{}, shape.err
	}
	o.values = o.values[:0]
	for _, source := range shape.sources {
		var value row.Value
		if source != absent {
			value = o.fields[source].decode(s)
		}
		o.values = append(o.values, value)
	}
	for i := range shape.inner {
		inner := &shape.inner[i]
		if err := inner.fill(o.values, s, o.fields[inner.source].objectAt); err != nil {
			return row.Row{}, err
		}
	}
	return row.Row{Columns: shape.columns, Values: o.values}, nil
}

func (f *field) decode(s *scanner) row.Value {
	if f.objectAt != 0 {
		value, _ := s.value(f.objectAt, 0)
		return value
	}
	return f.value
}

func (o *objectReader) newShape(written *row.Columns) *shape {
	names, sources := distinct(written.Names)
	switch {
	case o.wanted != nil:
		return o.wanted.newShape(names, sources)
	case len(names) < len(written.Names):
		return &shape{columns: row.NewColumns(names...), sources: sources}
	}
	return &shape{columns: written, sources: sources}
}
