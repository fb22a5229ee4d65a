package python

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

// A keeper saves rows the way through Python and back, in a stage that only filters them or gives them a key. Python gets
// the columns that its functions look up, and says which rows it keeps. The keeper makes those from the child's own copies.
type keeper struct {
	// only has the columns that Python gets.
	only   map[string]bool
	shapes row.PerColumns[keptShape]

	columns row.ColumnsCache
	names   []byte
	values  []row.Value
}

type keptShape struct {
	// isDict says that Python would make a dict of all the columns, and have room for a key.
	isDict bool
	sent   []int
}

func (k *keeper) shapeOf(columns *row.Columns) (shape keptShape) {
	distinct := slices.Compact(slices.Sorted(slices.Values(columns.Names)))
	shape.isDict = columns != fileColumns && !slices.Contains(distinct, row.ItemColumn) &&
		len(distinct) == len(columns.Names) && len(distinct) < row.MaxColumns
	for i, name := range columns.Names {
		if k.only[name] {
			shape.sent = append(shape.sent, i)
		}
	}
	return shape
}

// canKeep reports whether Python cannot change the record. It can change a list or a dict that it only looks up.
func (k *keeper) canKeep(record row.Row) bool {
	shape := k.shapes.Get(record.Columns, k.shapeOf)
	return shape.isDict && !slices.ContainsFunc(shape.sent, func(i int) bool { return record.Values[i].Kind().IsNested() })
}

// row returns what Python would have emitted for a record, until the next call. key is Missing if there is none.
func (k *keeper) row(record row.Row, keyName string, key row.Value) row.Row {
	hasKey := key.Kind() != row.Missing
	k.names, k.values = k.names[:0], k.values[:0]
	for i, v := range record.Values {
		if name := record.Columns.Names[i]; !hasKey || name != keyName {
			k.add(name, v)
		}
	}
	if hasKey {
		k.add(keyName, key)
	}
	return row.Row{Columns: k.columns.Get(k.names), Values: k.values}
}

func (k *keeper) add(name string, v row.Value) {
	if v.Kind() == row.Missing {
		v = row.NullValue()
	}
	k.names = row.AppendName(k.names, name)
	k.values = append(k.values, v)
}

// sendWholeRows ends the keeping of rows for the rest of the run.
func (r *run) sendWholeRows() (err error) {
	if r.filling != nil {
		err = r.send()
	}
	r.keeping, r.encoder.Only = false, nil
	return err
}

// keptItem reads the rest of an item that is the current record, with a key if it has one.
func (r *run) keptItem(hasKey bool) (row.Row, error) {
	var keyName string
	var key row.Value
	if hasKey {
		_, _ = r.decoder.Byte() // It starts the pickle, and the next call has any error.
		keyed, err := r.decoder.Row()
		if err != nil {
			return row.Row{}, err
		}
		if len(keyed.Values) != 2 {
			return row.Row{}, pickle.ErrGarbled
		}
		keyName, key = keyed.Columns.Names[1], keyed.Values[1]
	}
	f, index := r.find(r.ended)
	if f == nil {
		return row.Row{}, pickle.ErrGarbled
	}
	return r.keeper.row(f.row(index), keyName, key), nil
}
