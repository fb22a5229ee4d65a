// Package jsonl reads and writes rows as JSON objects. It writes JSON Lines, and reads three layouts: JSON Lines, an
// array of objects, and objects that follow one another over several lines each, as jq prints them.
//
// Start at layout.go, which tells the layouts apart. reader.go then finds each row in the file, object.go makes columns
// of it, and scan.go and decode.go know JSON's grammar. The parser is our own because it checks every byte, decodes only
// the wanted fields and keeps the halves of surrogate pairs, at well over the speed of the libraries.
package jsonl

import (
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// JSONL is the format.
var JSONL format.Table = table{}

type table struct{}

func (table) Info() format.TableInfo {
	return format.TableInfo{Name: "jsonl", Suffixes: []string{".jsonl", ".ndjson", ".json"}, NeedsUTF8: true}
}

func (table) Inspect(file *format.TableFile) (*format.Inspection, error) {
	r, err := open(file, newObjectReader(nil))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	found := &format.Inspection{Schema: &model.Schema{}, Cuts: format.Cuts{Splittable: r.splittable}}
	first, err := r.Next()
	// A bad row is left for the task that reads it, which may be allowed to skip it.
	if _, isBadRow := errors.AsType[*format.RowError](err); isBadRow || errors.Is(err, io.EOF) {
		return found, nil
	}
	if err != nil {
		return nil, err
	}
	for _, name := range first.Columns.Names {
		found.Schema.Columns = append(found.Schema.Columns, &model.Column{Name: name})
	}
	return found, nil
}

func (table) Open(file *format.TableFile) (format.TableReader, error) {
	var wanted *selection
	if !file.Wanted.GetAllColumns() {
		wanted = newSelection(file.Wanted.GetColumns())
	}
	r, err := open(file, newObjectReader(wanted))
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (table) NewWriter(part io.Writer, _ *model.Schema, _ *model.Writing) (format.TableWriter, error) {
	return &writer{part: part}, nil
}
