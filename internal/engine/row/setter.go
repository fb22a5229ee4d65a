package row

import "slices"

// A Setter gives rows of any shape one more column. It is for one goroutine.
type Setter struct {
	name   string
	shapes PerColumns[setShape]
	widen  func(*Columns) setShape
	values []Value
}

type setShape struct {
	columns *Columns
	index   int
}

// NewSetter returns a Setter of the column with this name.
func NewSetter(name string) *Setter {
	s := &Setter{name: name}
	s.widen = s.newShape
	return s
}

func (s *Setter) newShape(own *Columns) setShape {
	if index := slices.Index(own.Names, s.name); index >= 0 {
		return setShape{own, index}
	}
	wider := NewColumns(append(slices.Clip(own.Names), s.name)...)
	wider.FieldTypes = own.FieldTypes
	if own.Types != nil {
		wider.Types = append(slices.Clip(own.Types), nil)
	}
	return setShape{wider, len(own.Names)}
}

// Set returns r with v in the column, and the value that v replaces, if any. The row lasts until the next call.
func (s *Setter) Set(r Row, v Value) (_ Row, replaced Value) {
	shape := s.shapes.Get(r.Columns, s.widen)
	s.values = append(s.values[:0], r.Values...)
	if shape.index == len(s.values) {
		s.values = append(s.values, Value{})
	}
	replaced, s.values[shape.index] = s.values[shape.index], v
	return Row{shape.columns, s.values}, replaced
}
