// Package csv reads and writes CSV and TSV, which differ only in their usual delimiter. Start at reader.go. It takes rows
// from scanner.go, once header.go has chosen the header and the delimiter, and split.go has found the piece's first row.
//
// A quote opens a quoted cell only at the start of a cell, and within one it is written twice. Anywhere else it is an
// ordinary character. Text after a closing quote makes the row bad, and the rest of that cell counts as unquoted, so even
// in a bad file every row has one end, wherever the reading began.
//
// # Reading one file in pieces
//
// A newline within quotes ends no row, so a piece must know the parser's state at its offset. There are only three states.
// The piece runs the parser from each of them over a window that ends at its offset, and widens the window until they all
// lead to one state, or it reaches the header, where the state is known. A run whose row has grown past --max-record is left
// out: if that run were the true one, the piece that owns the row would fail the job.
//
// One ordinary quoted cell makes the runs agree, so most files need a few KiB. Text with no quotes could be all one cell,
// so there a piece reads back by --max-record, which takes little more than the reading. At worst, in a file that stays
// valid with its quotes paired the other way (each quoted cell starts and ends with a newline, say), each piece reads back
// to the header. Memory is one block in every case.
package csv

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// The two formats.
var (
	CSV format.Table = table{name: "csv", suffixes: []string{".csv"}, delimiter: ","}
	TSV format.Table = table{name: "tsv", suffixes: []string{".tsv", ".tab"}, delimiter: "\t"}
)

type table struct {
	name      string
	suffixes  []string
	delimiter string
}

func (t table) Info() format.TableInfo {
	return format.TableInfo{Name: t.name, Suffixes: t.suffixes, Needs: format.ColumnNames, HasHeader: true}
}

func (t table) Inspect(file *format.TableFile) (*format.Inspection, error) {
	r, err := openAtHeader(file, t.delimiter)
	if err != nil {
		return nil, err
	}
	schema := &model.Schema{}
	for _, name := range r.names {
		schema.Columns = append(schema.Columns, &model.Column{Name: name, Type: &model.Type{Kind: model.Type_KIND_TEXT}})
	}
	return &format.Inspection{Schema: schema, Known: format.ColumnTypes, Cuts: format.Cuts{Splittable: r.splittable}}, r.Close()
}

func (t table) Open(file *format.TableFile) (format.TableReader, error) {
	r, err := openAtHeader(file, t.delimiter)
	if err != nil {
		return nil, err
	}
	if err := r.moveToPiece(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (t table) NewWriter(part io.Writer, schema *model.Schema, _ *model.Writing) (format.TableWriter, error) {
	return newWriter(part, schema.Names(), t.delimiter), nil
}
