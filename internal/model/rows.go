package model

import "strings"

// SchemaOf returns columns that have these names and no types.
func SchemaOf(names ...string) *Schema {
	schema := &Schema{}
	for _, name := range names {
		schema.Columns = append(schema.Columns, &Column{Name: name})
	}
	return schema
}

// Names returns the names of the columns. The schema may be nil.
func (s *Schema) Names() []string {
	names := make([]string, len(s.GetColumns()))
	for i, column := range s.GetColumns() {
		names[i] = column.Name
	}
	return names
}

// NumbersRowsOf reports whether the rows of one of the step's sources gain the order column. The grouping may be nil.
func (g *Grouping) NumbersRowsOf(source int) bool {
	return g.GetOrderColumn() != "" && (g.Join == nil || source == 0)
}

// Label is the function as users write it, such as "sum".
func (f Aggregate_Function) Label() string {
	return strings.ToLower(strings.TrimPrefix(f.String(), "FUNCTION_"))
}

// KeyedColumns are those of the result of a step that has KeysFor.
func KeyedColumns() []string { return []string{"\x00key", "\x00row"} }
