package rows

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/mr"
)

// A Row is named values in order. It is borrowed, and for one goroutine at a time. The zero Row has no columns.
type Row struct {
	row    row.Row
	finder *finder
}

// Get returns the value of a column, or of a field such as "user.id". The name is matched exactly if possible, and
// otherwise ignoring case and blanks. The value is null if the row has no such column.
//
// Get panics, which fails the job, if two columns match alike, or if [Input.Columns] has kept the column from being read.
func (r Row) Get(name string) Value {
	if r.row.Columns == nil {
		return Value{name: name}
	}
	place := r.finder.find(r.row.Columns, name)
	switch {
	case place.Column < 0:
		return Value{name: name}
	case place.Field == "":
		return named(name, r.row.Values[place.Column])
	}
	return named(name, r.row.Values[place.Column].Field(place.Field))
}

// All yields the row's values in order.
func (r Row) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, v := range r.row.Values {
			if !yield(named(r.row.Columns.Names[i], v)) {
				return
			}
		}
	}
}

// String shows the row in a message: as a JSON object, cut short if it is long.
func (r Row) String() string { return r.row.String() }

// A finder remembers where the columns are that a function has asked for.
type finder struct {
	// onlyDeclared says that rows have just the columns of Input.Columns.
	onlyDeclared bool
	places       row.PerColumns[map[string]row.Place]
}

// fewColumns is how many names are quicker to compare than one is to look up.
const fewColumns = 8

func (f *finder) find(columns *row.Columns, name string) row.Place {
	if len(columns.Names) <= fewColumns {
		if i := slices.Index(columns.Names, name); i >= 0 {
			return row.Place{Column: i}
		}
	}
	places := f.places.Get(columns, func(*row.Columns) map[string]row.Place { return map[string]row.Place{} })
	place, known := places[name]
	if !known {
		if len(places) >= row.MaxColumns { // The names come from the data, and may never repeat.
			clear(places)
		}
		place = f.match(columns, name)
		places[name] = place
	}
	return place
}

func (f *finder) match(columns *row.Columns, name string) row.Place {
	places, err := row.Match([]string{name}, columns.Names)
	if err == nil && places[0].Column < 0 && f.onlyDeclared {
		err = fmt.Errorf("the column %q is not in Input.Columns, which has %s", name, row.ListNames(columns.Names))
	}
	if err != nil {
		panic(mr.Permanent(err))
	}
	return places[0]
}
