package graph

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A column is what is known of one.
type column struct {
	name string
	// typ is nil if only the values can tell.
	typ *model.Type
	// cast says that the user chose the type.
	cast bool
	// spelled says that the job has named the column, so that no other spelling replaces this one.
	spelled bool
	// absence is set if some of an input's files lack the column.
	absence *absence
}

// An absence counts the files that lack a column, and names the first.
type absence struct {
	path  string
	files int
}

// columns is what is known of the columns of some rows.
type columns struct {
	list []column
	// complete says that every row has just these columns. Otherwise the list has those that some rows are known to
	// have, and its types are only what those rows had.
	complete bool
}

// Names returns the names of the columns that are known.
func (c columns) Names() []string {
	names := make([]string, len(c.list))
	for i, column := range c.list {
		names[i] = column.name
	}
	return names
}

// Schema returns the columns that are known, with the types that are.
func (c columns) Schema() *model.Schema {
	schema := &model.Schema{}
	for _, column := range c.list {
		schema.Columns = append(schema.Columns, &model.Column{Name: column.name, Type: column.typ})
	}
	return schema
}

// Known says how far Schema holds for every row.
func (c columns) Known() format.Knowledge {
	switch {
	case !c.complete:
		return format.NoColumns
	case slices.ContainsFunc(c.list, func(column column) bool { return !types.Settled(column.typ) }):
		return format.ColumnNames
	}
	return format.ColumnTypes
}

func (c columns) index(name string) int {
	return slices.IndexFunc(c.list, func(column column) bool { return column.name == name })
}

// addNew appends the columns whose names are not there yet.
func (c *columns) addNew(more ...column) {
	for _, column := range more {
		if c.index(column.name) < 0 {
			c.list = append(c.list, column)
		}
	}
}

// find looks a name up as a task will. A field that its column's type rules out is not there.
func (c columns) find(name string) (row.Place, error) {
	if i := c.index(name); i >= 0 {
		return row.Place{Column: i}, nil
	}
	places, err := row.Match([]string{name}, c.Names())
	if err != nil {
		return row.Place{Column: -1}, err
	}
	place := places[0]
	if place.Field != "" {
		if t := c.list[place.Column].typ; row.FieldType(t, place.Field) == nil && listsItsFields(t) {
			return row.Place{Column: -1}, nil
		}
	}
	return place, nil
}

// listsItsFields reports whether a type names every field that its values can have.
func listsItsFields(t *model.Type) bool {
	return t != nil && t.Kind != model.Type_KIND_MAP &&
		!slices.ContainsFunc(t.Fields, func(field *model.Column) bool { return !listsItsFields(field.Type) })
}

func isKind(t *model.Type, kind model.Type_Kind) bool { return t != nil && t.Kind == kind }
