package rows

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/internal/bridge"
)

// Emit adds a new row to the task's output, with a column for each value. Of two with one name, the later counts.
// It copies the values, and needs a step with an [Output]. If the row cannot be stored, the task fails by itself.
//
// Rows need not all have the same columns. A file that needs fixed ones gets every column that any row has.
func Emit(t *mr.Task, values ...Value) { Row{}.Emit(t, values...) }

// Emit is like the function [Emit], but starts from r. Each value replaces the column of its name, as [Row.Get] matches
// names, or else is added at the end. r itself stays as it is.
func (r Row) Emit(t *mr.Task, values ...Value) {
	own := bridge.TaskOf(t)
	e, ok := own.Emitter.(*emitter)
	if !ok {
		own.Out.Reject(errNoOutput)
		return
	}
	merged, err := e.merge(r.row, values)
	if err == nil {
		err = own.Out.EmitRow(merged)
	}
	own.Out.Reject(err)
}

var errNoOutput = mr.Permanent(errors.New("the step emits a row, and has no rows.Output as its Output"))

var noColumns = row.NewColumns()

// An emitter puts rows together. It works out their columns only when it meets new names.
type emitter struct {
	// names holds those of the latest values, encoded for given.
	names []byte
	given row.ColumnsCache
	// layouts is by the columns of the row, and then by those of the values.
	layouts row.PerColumns[*row.PerColumns[*layout]]
	values  []row.Value
}

// A layout says where values go when they are merged into a row.
type layout struct {
	columns *row.Columns
	// indexes has one for each value.
	indexes []int
	err     error
}

// merge returns a row that lasts until the next call.
func (e *emitter) merge(base row.Row, values []Value) (row.Row, error) {
	if base.Columns == nil {
		base.Columns = noColumns
	}
	if len(values) == 0 {
		return base, nil
	}
	e.names = e.names[:0]
	for i := range values {
		e.names = row.AppendName(e.names, values[i].name)
	}
	ofBase := e.layouts.Get(base.Columns, func(*row.Columns) *row.PerColumns[*layout] { return &row.PerColumns[*layout]{} })
	l := ofBase.Get(e.given.Get(e.names), func(given *row.Columns) *layout { return newLayout(base.Columns.Names, given.Names) })
	if l.err != nil {
		return row.Row{}, mr.Permanent(l.err)
	}
	width := len(l.columns.Names)
	e.values = slices.Grow(e.values[:0], width)[:width]
	copy(e.values, base.Values)
	for i, index := range l.indexes {
		e.values[index] = values[i].value
	}
	return row.Row{Columns: l.columns, Values: e.values}, nil
}

func newLayout(base, given []string) *layout {
	places, err := row.Match(given, base)
	if err != nil {
		return &layout{err: err}
	}
	l := &layout{}
	names := slices.Clone(base)
	added := map[string]int{}
	for i, name := range given {
		index, known := added[name]
		switch {
		case places[i].Column >= 0 && places[i].Field == "":
			index = places[i].Column
		case !known:
			index = len(names)
			added[name] = index
			names = append(names, name)
		}
		l.indexes = append(l.indexes, index)
	}
	if len(names) > row.MaxColumns {
		return &layout{err: fmt.Errorf("an emitted row has %d columns, and the limit is %d", len(names), row.MaxColumns)}
	}
	l.columns = row.NewColumns(names...)
	return l
}
