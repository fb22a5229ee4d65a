package python

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

// A line and a file are rows too, with columns that tell them from any other.
var (
	lineColumns = row.NewColumns(row.ItemColumn)
	fileColumns = row.NewColumns("path", "source")
)

// records holds copies of rows, or of a reduce's keys, while Python may have them.
type records struct {
	list   []record
	data   []byte
	values []row.Value
}

type record struct {
	columns *row.Columns
	// start is where the values are in records.data.
	start   int
	place   task.Place
	inexact pickle.ColumnSet
}

func (s *records) reset() { s.list, s.data = s.list[:0], s.data[:0] }

func (s *records) add(r row.Row, place task.Place, inexact pickle.ColumnSet) {
	s.list = append(s.list, record{r.Columns, len(s.data), place, inexact})
	for _, v := range r.Values {
		s.data = row.Append(s.data, v)
	}
}

// row returns one that lasts until the next call.
func (s *records) row(index int) row.Row {
	r := &s.list[index]
	s.values = s.values[:0]
	rest := s.data[r.start:]
	for range r.columns.Names {
		var v row.Value
		v, rest = row.Decode(rest)
		s.values = append(s.values, v)
	}
	return row.Row{Columns: r.columns, Values: s.values}
}

// describe names a record for a message.
func (s *records) describe(index int) string {
	r, place := s.row(index), s.list[index].place
	switch {
	case place == task.Place{} && len(r.Values) == 1:
		return "the key " + r.Values[0].String()
	case place == task.Place{}:
		return "the key " + r.String()
	case r.Columns == fileColumns:
		return fmt.Sprintf("the file %s", place)
	case r.Columns == lineColumns:
		return fmt.Sprintf("the line %s of %s", task.Quote(r.Values[0].Bytes()), place)
	case len(r.Values) > 0 && r.Columns.Names[0] == row.ItemColumn:
		return fmt.Sprintf("the item %s of %s", r.Values[0], place)
	}
	return fmt.Sprintf("the row %s of %s", r, place)
}

// eachRecord gives use the records of a piece as rows.
func eachRecord(in *task.Piece, use func(row.Row, task.Place) error) error {
	if in.HasRows() {
		return in.PlacedRows(use)
	}
	if in.HasPaths() {
		return in.PlacedRecords(func(path []byte, place task.Place) error {
			return use(row.Row{Columns: fileColumns, Values: []row.Value{pickle.Line(path), pickle.Line([]byte(in.Path))}}, place)
		})
	}
	line := row.Row{Columns: lineColumns, Values: make([]row.Value, 1)}
	return in.PlacedRecords(func(text []byte, place task.Place) error {
		line.Values[0] = pickle.Line(text)
		return use(line, place)
	})
}
