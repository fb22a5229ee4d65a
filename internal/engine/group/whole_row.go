package group

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A wholeRowKey makes a key of all of a row: that of a struct with its columns, or of the bare value that it stands for.
type wholeRowKey struct {
	// ignored is a column that is no part of the key.
	ignored string
	// byName has the indexes of the others, in the order of their names.
	byName row.PerColumns[[]int]
}

func (w *wholeRowKey) order(columns *row.Columns) (indexes []int) {
	for i, name := range columns.Names {
		if name != w.ignored || name == "" {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return strings.Compare(columns.Names[a], columns.Names[b]) })
	return indexes
}

func (w *wholeRowKey) append(dst []byte, r row.Row) (_ []byte, err error) {
	equality := equality{asInPython: true}
	indexes := w.byName.Get(r.Columns, w.order)
	if len(indexes) == 1 && r.Columns.Names[indexes[0]] == row.ItemColumn {
		return equality.appendKey(dst, r.Values[indexes[0]])
	}
	dst = append(dst, entriesTag)
	for _, i := range indexes {
		dst = fields.AppendText(append(dst, textTag), []byte(r.Columns.Names[i]))
		if dst, err = equality.appendKey(dst, r.Values[i]); err != nil {
			return nil, err
		}
	}
	return append(dst, endTag), nil
}
