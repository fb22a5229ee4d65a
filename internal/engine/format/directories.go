package format

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// hiveNull is how the name of a directory says null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// directoryColumns gives a file's rows a column for each directory above it that is named NAME=VALUE. A row that has such
// a column keeps its own value. A nil *directoryColumns has none.
type directoryColumns struct {
	names  []string
	values []row.Value

	shapes row.PerColumns[*widened]
	filled []row.Value
}

// widened is a row's columns with the directories' among them, and the index of each of those.
type widened struct {
	columns *row.Columns
	indexes []int
	err     error
}

func newDirectoryColumns(file *model.File) *directoryColumns {
	if len(file.Partitions) == 0 {
		return nil
	}
	d := &directoryColumns{}
	for _, directory := range file.Partitions {
		name, text, _ := strings.Cut(directory, "=")
		value := row.Cell([]byte(unescapeHive(text)), false)
		if text == hiveNull {
			value = row.NullValue()
		}
		name = unescapeHive(name)
		if i := slices.Index(d.names, name); i >= 0 {
			d.values[i] = value // The innermost counts.
			continue
		}
		d.names = append(d.names, name)
		d.values = append(d.values, value)
	}
	return d
}

// unescapeHive leaves text alone if a % in it starts no escape, as in a directory that someone has named 50%.
func unescapeHive(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// has is true of a name that could be either of two columns, which is refused when the rows are selected.
func (d *directoryColumns) has(name string) bool {
	index, err := row.Find(name, d.names)
	return index >= 0 || err != nil
}

// findDirectory returns the index of a row's own column for a directory, or -1.
func findDirectory(name string, own []string) (int, error) {
	index, err := row.Find(name, own)
	if err != nil {
		return -1, fmt.Errorf("in the name of a directory, %w", err)
	}
	return index, nil
}

func (d *directoryColumns) addTo(schema *model.Schema) (*model.Schema, error) {
	if d == nil {
		return schema, nil
	}
	own := schema.Names()
	all := &model.Schema{Columns: slices.Clip(schema.GetColumns())}
	for _, name := range d.names {
		index, err := findDirectory(name, own)
		if err != nil {
			return nil, err
		}
		if index < 0 {
			all.Columns = append(all.Columns, &model.Column{Name: name, Type: &model.Type{Kind: model.Type_KIND_TEXT}})
		}
	}
	return all, nil
}

func (d *directoryColumns) fill(r row.Row) (row.Row, error) {
	shape := d.shapes.Get(r.Columns, d.widen)
	if shape.err != nil {
		return r, shape.err
	}
	d.filled = append(d.filled[:0], r.Values...)
	for i, index := range shape.indexes {
		if index == len(d.filled) {
			d.filled = append(d.filled, d.values[i])
		} else if d.filled[index].Kind() == row.Missing {
			d.filled[index] = d.values[i]
		}
	}
	return row.Row{Columns: shape.columns, Values: d.filled}, nil
}

func (d *directoryColumns) widen(own *row.Columns) *widened {
	names := slices.Clip(own.Names)
	w := &widened{}
	for _, name := range d.names {
		index, err := findDirectory(name, own.Names)
		if err != nil {
			return &widened{err: err}
		}
		if index < 0 {
			index = len(names)
			names = append(names, name)
		}
		w.indexes = append(w.indexes, index)
	}
	w.columns = row.NewColumns(names...)
	if own.Types != nil {
		w.columns.Types = append(slices.Clip(own.Types), make([]*model.Type, len(names)-len(own.Names))...)
	}
	return w
}
