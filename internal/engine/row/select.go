package row

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Loose returns what is left of a name once case and blanks are ignored.
func Loose(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// A Place says where a wanted column is among those that there are.
type Place struct {
	// Column is -1 if it is not there.
	Column int
	// Field is "" for the whole column, and otherwise the path of a field in it, such as "b.c".
	Field string
}

// Match finds each wanted name: exactly if possible, then ignoring case and blanks, and then as a field of a nested column.
// A column that one wanted name matches exactly is not matched loosely by another. Two loose matches are an error.
func Match(wanted, have []string) ([]Place, error) {
	exact := make(map[string]int, len(have))
	for i, name := range have {
		exact[name] = i
	}
	taken := make([]bool, len(have))
	for _, name := range wanted {
		if i, ok := exact[name]; ok {
			taken[i] = true
		}
	}
	loose := map[string][]int{}
	for i, name := range have {
		if !taken[i] {
			loose[Loose(name)] = append(loose[Loose(name)], i)
		}
	}
	places := make([]Place, len(wanted))
	for i, name := range wanted {
		places[i].Column = -1
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
			column, ok := exact[name[:end]]
			if !ok {
				alike := loose[Loose(name[:end])]
				if len(alike) > 1 {
					return nil, fmt.Errorf("%q could be the column %q or %q: spell it as one of them is", name, have[alike[0]], have[alike[1]])
				}
				if len(alike) == 0 {
					continue
				}
				column = alike[0]
			}
			places[i] = Place{Column: column, Field: name[min(end+1, len(name)):]}
			break
		}
	}
	return places, nil
}

// Field returns the value at a path such as "b.c" within a Struct or a Map, or Missing. Names match as they do in Match,
// except that the first loose match is taken.
func (v Value) Field(path string) Value {
	if v.kind != Struct && v.kind != Map {
		return Value{}
	}
	for end := len(path); end >= 0; end = strings.LastIndexByte(path[:end], '.') {
		switch found := v.field(path[:end]); {
		case found.kind == Missing:
		case end == len(path):
			return found
		default:
			return found.Field(path[end+1:])
		}
	}
	return Value{}
}

func (v Value) field(name string) Value {
	for key, value := range v.Entries() {
		if key.kind == Text && key.data == name {
			return value
		}
	}
	name = Loose(name)
	for key, value := range v.Entries() {
		if key.kind == Text && Loose(key.data) == name {
			return value
		}
	}
	return Value{}
}

// FieldType returns the type of what Field finds in values of type t, or nil.
func FieldType(t *model.Type, path string) *model.Type {
	switch {
	case path == "" || t == nil:
		return t
	case t.Kind == model.Type_KIND_MAP && !strings.Contains(path, "."):
		return t.Fields[1].Type
	case t.Kind != model.Type_KIND_STRUCT:
		return nil
	}
	places, err := Match([]string{path}, (&model.Schema{Columns: t.Fields}).Names())
	if err != nil || places[0].Column < 0 {
		return nil
	}
	return FieldType(t.Fields[places[0].Column].Type, places[0].Field)
}

// A Selector picks the same columns from rows of any shape. It is for one goroutine.
type Selector struct {
	wanted   *Columns
	bindings PerColumns[*binding]
	bind     func(*Columns) *binding
	values   []Value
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
