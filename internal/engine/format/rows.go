package format

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Rows is the format in which a record is a row of a table. Each file may be of another Table. Its Reader is a *RowReader.
type Rows struct {
	Options
	Wanted *model.RowReading
}

func (Rows) RecordName() string       { return "row" }
func (Rows) PartlyReadable() bool     { return true }
func (Rows) EmptyFileHasRecord() bool { return false }

func (r Rows) Check(open Opener, file *model.File) error {
	_, _, err := r.Inspect(open, file)
	return err
}

func (r Rows) Cuts(open Opener, file *model.File) (Cuts, error) {
	_, found, err := r.Inspect(open, file)
	if err != nil {
		return Cuts{}, err
	}
	return found.Cuts, nil
}

// Inspect returns a file's format, and what that finds in it. The columns include those that its directories give it.
// The Table is nil for a file of no bytes whose format nothing tells. A file that its task will skip is like one of no bytes.
func (r Rows) Inspect(open Opener, file *model.File) (Table, *Inspection, error) {
	empty := &Inspection{Schema: &model.Schema{}, Known: ColumnTypes}
	if file.Size == 0 {
		return r.toldTable(file), empty, nil
	}
	directories := newDirectoryColumns(file)
	in := NewTableFile(open, file, &model.Piece{Length: file.Size}, r.wantedOf(directories), r.Options)
	table, found, err := withTable(r, in, Table.Inspect)
	if _, corrupt := errors.AsType[*CorruptError](err); corrupt && r.Reading.GetSkipBadFiles() {
		return r.toldTable(file), empty, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if found.Schema, err = directories.addTo(found.Schema); err != nil {
		return nil, nil, Errorf("%s: %v", file.Path, err)
	}
	return table, found, nil
}

func (r Rows) Open(open Opener, file *model.File, piece *model.Piece) (Reader, error) {
	directories := newDirectoryColumns(file)
	in := NewTableFile(open, file, piece, r.wantedOf(directories), r.Options)
	var rows TableReader = noRows{}
	var table Table
	var err error
	switch {
	case piece.Length == 0:
	case r.Wanted.LineColumn != "":
		rows, err = openLineRows(in)
	default:
		table, rows, err = withTable(r, in, Table.Open)
	}
	if err != nil {
		return nil, err
	}
	reader := newRowReader(in, rows, r.Wanted, directories)
	// A binary format has no encoding for the user to name, so the writer's own check is enough.
	reader.needsUTF8 = r.Wanted.NeedsUtf8 && table != nil && !table.Info().Binary
	return reader, nil
}

// wantedOf keeps a file from being searched for a header that has the columns of its directories.
func (r Rows) wantedOf(directories *directoryColumns) *model.RowReading {
	if directories == nil {
		return r.Wanted
	}
	wanted := proto.CloneOf(r.Wanted)
	wanted.Named = slices.DeleteFunc(wanted.Named, directories.has)
	return wanted
}

// withTable uses a file in the format that its name or the user tells. Only if that fails are its first bytes asked,
// which saves most files a request.
func withTable[T any](r Rows, in *TableFile, use func(Table, *TableFile) (T, error)) (table Table, result T, err error) {
	if table = r.toldTable(in.File); table != nil {
		if result, err = use(table, in); err == nil {
			return table, result, nil
		}
	}
	head, headErr := Head(in.open, in.File, compression.HeadSize)
	switch byMagic := tableWithMagic(head); {
	case byMagic != nil && (table == nil || table.Info().Name != byMagic.Info().Name):
		result, err = use(byMagic, in)
		return byMagic, result, err
	case err != nil:
		return nil, result, in.corruptionOr(err)
	case headErr != nil:
		return nil, result, storageError(in.Path, headErr)
	}
	return nil, result, Errorf("the name of %s does not tell what kind of table it is: add --input-format with one of %s",
		in.Path, strings.Join(TableNames(), ", "))
}

// toldTable returns the format that a file's suffix tells, under any compression, or else that of --input-format.
func (r Rows) toldTable(file *model.File) Table {
	name := strings.ToLower(file.Path)
	if compression.NamedCompressed(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	for _, table := range Tables {
		if slices.Contains(table.Info().Suffixes, path.Ext(name)) {
			return table
		}
	}
	return TableNamed(r.Reading.GetInputFormat())
}

type noRows struct{}

func (noRows) Next() (row.Row, error) { return row.Row{}, io.EOF }
func (noRows) Position() Position     { return Position{} }
func (noRows) Close() error           { return nil }
