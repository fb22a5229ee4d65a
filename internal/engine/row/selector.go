package row

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Selector picks the same columns from rows of any shape. It is for one goroutine.
type Selector struct {
	wanted   *Columns
	bindings PerColumns[*binding]
	bind     func(*Columns) *binding
	values   []Value
	vectors  []Vector
}

// A binding says how to select from rows that have certain columns.
type binding struct {
	places []Place
	// result is the wanted columns, with the types that those rows declare.
	result *Columns
	// same says that the rows are as they are wanted already.
	same bool
	err  error
}

// NewSelector returns a Selector of these columns, which may be fields such as "a.b".
func NewSelector(names ...string) *Selector {
	s := &Selector{wanted: NewColumns(names...), values: make([]Value, len(names))}
	s.bind = s.newBinding
	return s
}

func (s *Selector) newBinding(from *Columns) *binding {
	if from.SameNames(s.wanted) {
		return &binding{same: true}
	}
	b := &binding{result: s.wanted}
	b.places, b.err = Match(s.wanted.Names, from.Names)
	if from.Types == nil || b.err != nil {
		return b
	}
	typed := *s.wanted
	typed.Types = make([]*model.Type, len(b.places))
	for i, place := range b.places {
		if place.Column >= 0 {
			typed.Types[i] = FieldType(from.Types[place.Column], place.Field)
		}
	}
	b.result = &typed
	return b
}

// Select returns the wanted columns of r, with Missing for one that r lacks. The result lasts as long as r, and until the
// next call. The only error is that of Match.
func (s *Selector) Select(r Row) (Row, error) {
	b := s.bindings.Get(r.Columns, s.bind)
	if b.same || b.err != nil {
		return r, b.err
	}
	for i, place := range b.places {
		switch {
		case place.Column < 0:
			s.values[i] = Value{}
		case place.Field == "":
			s.values[i] = r.Values[place.Column]
		default:
			s.values[i] = r.Values[place.Column].Field(place.Field)
		}
	}
	return Row{b.result, s.values}, nil
}

// Names returns the wanted columns.
func (s *Selector) Names() []string { return slices.Clip(s.wanted.Names) }

// SelectBatch is Select for a batch, and copies no values. It returns no rows unless each wanted name is a whole column.
func (s *Selector) SelectBatch(from Batch) Batch {
	if from.Len == 0 {
		return from
	}
	b := s.bindings.Get(from.Columns, s.bind)
	if b.same {
		return from
	}
	if b.err != nil {
		return Batch{}
	}
	s.vectors = s.vectors[:0]
	for _, place := range b.places {
		if place.Column < 0 || place.Field != "" {
			return Batch{}
		}
		s.vectors = append(s.vectors, from.Vectors[place.Column])
	}
	return Batch{Columns: b.result, Vectors: s.vectors, Len: from.Len}
}
