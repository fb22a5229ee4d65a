package jsonl

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// An objectReader makes a row of each object that it is given: of all its fields, or of a selection.
type objectReader struct {
	wanted   *selection // nil for all fields
	expected []expectedField

	// These describe the last object: where it is, the fields of it that may be wanted, and the names of those at lastPlace.
	scanned   location
	fields    []field
	lateNames []byte

	// shape is that of an object with so many fields, all as expected. It is nil once something else is expected.
	shape       *shape
	shapeFields int

	names  []byte
	cache  row.ColumnsCache
	shapes row.PerColumns[*shape]
	values []row.Value
}

// A location is an index in one of the texts that a scanner is given.
type location struct{ text, index int }

type field struct {
	value row.Value
	// objectAt, unless it is 0, is where the text has the value, which is an object that has only been checked so far.
	objectAt int
	// place is the field's index in objectReader.expected.
	place int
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

// lastPlace bounds what is remembered from one object to the next. All later fields share this place.
const lastPlace = 1024

func newObjectReader(wanted *selection) *objectReader { return &objectReader{wanted: wanted} }

// scan checks the object that starts at i, and keeps what row will need of it. depth is that of its values.
func (o *objectReader) scan(s *scanner, i, depth int) int {
	o.scanned = location{s.texts, i}
	o.fields = o.fields[:0]
	o.lateNames = o.lateNames[:0]
	text := s.text
	for count := 0; i != failed; count++ {
		place := min(count, lastPlace)
		if place < len(o.expected) && o.expected[place].leads(text[i:]) {
			i = s.skipSpace(i + len(o.expected[place].lead))
		} else if s.at(i) == '}' {
			return i + 1
		} else {
			var more bool
			i, more = o.learnField(s, i, place)
			if !more {
				return i
			}
		}
		switch e := &o.expected[place]; {
		case count == row.MaxColumns && depth == 0:
			return s.exceed(i, errTooWide)
		case len(e.name) == 0:
			i = s.skipValue(i, depth)
		default:
			i = o.keepField(s, i, depth, place)
		}
	}
	return failed
}

// learnField reads up to the next value, if the object has more, and expects the same text at this place from now on.
func (o *objectReader) learnField(s *scanner, start, place int) (i int, more bool) {
	if place == 0 {
		i, more = s.firstItem(start, '}')
	} else {
		i, more = s.nextItem(start, '}')
	}
	if !more {
		return i, false
	}
	name, i := s.name(i)
	if i == failed {
		return failed, false
	}
	if place == len(o.expected) {
		o.expected = append(o.expected, expectedField{})
	}
	e := &o.expected[place]
	e.setLead(s.text[start:i])
	e.name = e.name[:0]
	e.inner = nil
	o.shape = nil
	if o.wanted == nil || o.wanted.mayUse(name) {
		e.name = row.AppendName(e.name, name)
	}
	return i, true
}

func (o *objectReader) keepField(s *scanner, i, depth, place int) int {
	if place == lastPlace {
		o.lateNames = append(o.lateNames, o.expected[place].name...)
		o.shape = nil
	}
	o.fields = append(o.fields, field{})
	f := &o.fields[len(o.fields)-1]
	f.place = place
	if s.at(i) != '{' || o.wanted == nil || !o.wanted.hasPaths {
		f.value, i = s.value(i, depth)
		return i
	}
	// Only all the names together tell what is wanted of this object, but it is likely to be the same as last time.
	f.objectAt = i
	if inner := o.expected[place].inner; inner != nil && depth < row.MaxDepth {
		return inner.scan(s, i, depth+1)
	}
	return s.skipValue(i, depth)
}

// row returns the row of the object that scan has just accepted. The only error is that of row.Match.
func (o *objectReader) row(s *scanner) (row.Row, error) {
	if o.shape == nil || o.shapeFields != len(o.fields) {
		o.findShape()
	}
	shape, values := o.shape, o.values
	if shape.err != nil {
		return row.Row{}, shape.err
	}
	for i, source := range shape.sources {
		switch {
		case source == absent:
			values[i] = row.Value{}
		case o.fields[source].objectAt == 0:
			values[i] = o.fields[source].value
		default:
			values[i], _ = s.value(o.fields[source].objectAt, 0)
		}
	}
	for i := range shape.inner {
		if err := o.fillInner(s, &shape.inner[i]); err != nil {
			return row.Row{}, err
		}
	}
	return row.Row{Columns: shape.columns, Values: values}, nil
}

// fillInner sets the columns that lie within one field. They stay missing if that is no object.
func (o *objectReader) fillInner(s *scanner, inner *innerColumns) error {
	f := &o.fields[inner.source]
	if f.objectAt == 0 {
		return nil
	}
	if inner.reader.scanned != (location{s.texts, f.objectAt}) {
		inner.reader.scan(s, f.objectAt, 1) // It has been checked, so this cannot fail.
		o.expected[f.place].inner = inner.reader
	}
	found, err := inner.reader.row(s)
	for i, value := range found.Values {
		o.values[inner.columns[i]] = value
	}
	return err
}

func (o *objectReader) findShape() {
	o.names = o.names[:0]
	for i := range o.fields {
		if place := o.fields[i].place; place < lastPlace {
			o.names = append(o.names, o.expected[place].name...)
		}
	}
	o.names = append(o.names, o.lateNames...)
	o.shape = o.shapes.Get(o.cache.Get(o.names), o.newShape)
	o.shapeFields = len(o.fields)
	o.values = slices.Grow(o.values[:0], len(o.shape.sources))[:len(o.shape.sources)]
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
