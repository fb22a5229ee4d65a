package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A testFile is a file in memory, and how a job reads it.
type testFile struct {
	text string
	tsv  bool
	// named and columns are lists with commas. With no columns, all are wanted.
	named, columns      string
	spellings           []string
	headerLines         int64
	delimiter, encoding string
	decimalComma        bool
	maxRecord           int64
	sampled             bool

	opens, bytesRead int
}

func (f *testFile) table() format.Table {
	if f.tsv {
		return TSV
	}
	return CSV
}

func (f *testFile) size() int64 { return int64(len(f.text)) }

type countedReader struct {
	io.Reader
	count *int
}

func (c countedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += n
	return n, err
}

func (f *testFile) piece(offset, length int64) *format.TableFile {
	open := func(offset, _ int64) (io.ReadCloser, error) {
		f.opens++
		return io.NopCloser(countedReader{strings.NewReader(f.text[offset:]), &f.bytesRead}), nil
	}
	isComma := func(r rune) bool { return r == ',' }
	wanted := &model.RowReading{
		Named: strings.FieldsFunc(f.named, isComma), Columns: strings.FieldsFunc(f.columns, isComma),
		AllColumns: f.columns == "", Spellings: f.spellings,
	}
	how := &model.Reading{Delimiter: f.delimiter, Encoding: f.encoding, DecimalComma: f.decimalComma}
	return format.NewTableFile(open, &model.File{Path: "f", Size: f.size(), HeaderLines: f.headerLines},
		&model.Piece{Offset: offset, Length: length, Sampled: f.sampled}, wanted, format.Options{MaxRecord: f.maxRecord, Reading: how})
}

// A result is a row's cells and its place, or a row's error.
type result struct {
	Cells      []string
	Place, Bad string
}

func (f *testFile) readPiece(offset, length int64) (results []result, err error) {
	file := f.piece(offset, length)
	r, err := f.table().Open(file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		next, err := r.Next()
		var found result
		if bad, ok := errors.AsType[*format.RowError](err); ok {
			found.Bad = bad.Error()
		} else if errors.Is(err, io.EOF) {
			return results, nil
		} else if err != nil {
			return results, err
		}
		for _, v := range next.Values {
			if v.Kind() == row.Missing {
				found.Cells = append(found.Cells, "<missing>")
			} else {
				found.Cells = append(found.Cells, string(v.Bytes()))
			}
		}
		// Describe would read the file again for each row.
		at := r.Position()
		found.Place = fmt.Sprint("f:", int64(strings.Count(f.text[:at.From], "\n"))+at.Line)
		results = append(results, found)
	}
}

// read reads pieces of a size in turn, as far as the first error that is final.
func (f *testFile) read(size int64) (all []result, err error) {
	for offset := int64(0); offset < f.size() && err == nil; offset += size {
		var results []result
		results, err = f.readPiece(offset, min(size, f.size()-offset))
		all = append(all, results...)
	}
	return all, err
}

// show returns the header and the rows, with | between cells and / between rows, and any errors in their places.
func (f *testFile) show(size int64) string {
	inspection, err := f.table().Inspect(f.piece(0, f.size()))
	if err != nil {
		return err.Error()
	}
	if !inspection.Splittable {
		size = f.size()
	}
	lines := []string{strings.Join(inspection.Schema.Names(), "|")}
	results, err := f.read(size)
	for _, found := range results {
		if found.Bad != "" {
			lines = append(lines, found.Place+": "+found.Bad)
		} else {
			lines = append(lines, strings.Join(found.Cells, "|"))
		}
	}
	if err != nil {
		lines = append(lines, err.Error())
	}
	return strings.Join(lines, "/")
}

func write(t testing.TB, table format.Table, names []string, rows ...[]row.Value) string {
	t.Helper()
	schema := &model.Schema{}
	for _, name := range names {
		schema.Columns = append(schema.Columns, &model.Column{Name: name})
	}
	var part bytes.Buffer
	w, err := table.NewWriter(&part, schema, nil)
	for _, values := range rows {
		err = errors.Join(err, w.Write(row.Row{Columns: row.NewColumns(names...), Values: values}))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return part.String()
}

func cells(texts ...string) (values []row.Value) {
	for _, text := range texts {
		values = append(values, row.Cell([]byte(text), false))
	}
	return values
}
