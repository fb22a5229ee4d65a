// Package parquet reads and writes Parquet files. Reading starts in read.go, and writing in write.go.
//
// A file is a series of row groups, and a footer that says where they are. A row group has a chunk for each leaf of the
// schema, a chunk is a series of pages, and a page holds levels and values. The levels say where nulls are and where
// lists begin, as in Google's Dremel.
//
// The reader parses metadata and pages itself, since parquet-go's decoders allocate whatever size a file claims.
package parquet

import (
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Parquet is the format.
var Parquet format.Table = parquetTable{}

// fileMagic starts and ends a file.
const fileMagic = "PAR1"

type parquetTable struct{}

func (parquetTable) Info() format.TableInfo {
	return format.TableInfo{
		Name: "parquet", Suffixes: []string{".parquet"}, Magic: fileMagic, Needs: format.ColumnTypes, NeedsUTF8: true, Binary: true,
	}
}

func (parquetTable) Inspect(file *format.TableFile) (*format.Inspection, error) {
	r, err := newReader(file)
	if err != nil {
		return nil, explain(file.Path, "", err)
	}
	found := &format.Inspection{Schema: &model.Schema{Columns: r.footer.root.typ.Fields}, Known: format.ColumnTypes, Cuts: format.Cuts{Splittable: true}}
	for _, g := range r.footer.groups {
		found.Starts = append(found.Starts, g.start)
	}
	slices.Sort(found.Starts)
	found.ColumnBytes = map[string]int64{}
	for i, column := range found.Schema.Columns {
		found.ColumnBytes[column.Name] = r.footer.root.fields[i].size()
	}
	if len(r.footer.groups) == 0 && slices.Equal(found.Schema.Names(), []string{noColumns[0].Name}) {
		return &format.Inspection{Cuts: found.Cuts}, nil
	}
	return found, nil
}

func (parquetTable) Open(file *format.TableFile) (format.TableReader, error) {
	r, err := newReader(file)
	if err != nil {
		return nil, explain(file.Path, "", err)
	}
	return r, nil
}

func (parquetTable) NewWriter(part io.Writer, schema *model.Schema, how *model.Writing) (format.TableWriter, error) {
	return newWriter(part, schema, how)
}
