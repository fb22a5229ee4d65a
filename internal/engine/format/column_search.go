package format

import (
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A ColumnSearch looks in each row for the columns that no row has had yet.
type ColumnSearch struct {
	// Required is like model.RowReading.Required.
	Required map[string]int32

	missing  []string
	selector *row.Selector
	example  *row.Columns
}

// NewColumnSearch returns a search that has seen no row.
func NewColumnSearch(required map[string]int32) *ColumnSearch {
	s := &ColumnSearch{Required: required}
	s.lookFor(slices.Sorted(maps.Keys(required)))
	return s
}

func (s *ColumnSearch) lookFor(names []string) {
	s.missing = names
	s.selector = row.NewSelector(names...)
}

// Missing lists the columns that no row has had, and those of the first row. That is nil if there has been none.
func (s *ColumnSearch) Missing() (missing []string, example *row.Columns) {
	return s.missing, s.example
}

// Done reports whether every column has been found.
func (s *ColumnSearch) Done() bool { return len(s.missing) == 0 }

// LookIn takes r's columns off those that are missing.
func (s *ColumnSearch) LookIn(r row.Row) error {
	if s.Done() {
		return nil
	}
	sought, err := s.selector.Select(r)
	if err != nil {
		return err
	}
	if s.example == nil {
		s.example = presentColumns(r)
	}
	if !slices.ContainsFunc(sought.Values, func(v row.Value) bool { return v.Kind() != row.Missing }) {
		return nil
	}
	var missing []string
	for i, v := range sought.Values {
		if v.Kind() == row.Missing {
			missing = append(missing, s.missing[i])
		}
	}
	s.lookFor(missing)
	return nil
}

// presentColumns leaves out those that a reader has named only because they are wanted.
func presentColumns(r row.Row) *row.Columns {
	var names []string
	for i, v := range r.Values {
		if v.Kind() != row.Missing {
			names = append(names, r.Columns.Names[i])
		}
	}
	return row.NewColumns(names...)
}
