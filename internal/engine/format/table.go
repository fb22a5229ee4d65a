package format

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Tables holds the formats of files that hold rows. Package tables fills it, so that a Go job which reads only lines
// links none of them.
var Tables []Table

// A Table is a way to store rows in files. Rows adds what all of them share, such as --types.
type Table interface {
	// Info describes the format.
	Info() TableInfo
	// Inspect tells the planner what the start or the footer of a file shows. It refuses a file that Open would.
	Inspect(file *TableFile) (*Inspection, error)
	// Open reads the rows that start within file.Piece. A file that is not splittable is never cut, so a piece of one
	// whose length is not the file's is a sample, and its length counts decompressed bytes.
	Open(file *TableFile) (TableReader, error)
	// NewWriter starts a part. schema is nil only if TableInfo.Needs allows that.
	NewWriter(part io.Writer, schema *model.Schema, how *model.Writing) (TableWriter, error)
}

// TableInfo is what the planner must know of a format.
type TableInfo struct {
	// Name is the value of --format and --input-format.
	Name string
	// Suffixes end the names of its files, before that of any compression. Parts get the first.
	Suffixes []string
	// Magic, unless it is empty, starts every file, and tells the format whatever the file's name.
	Magic string
	// Needs says what a writer must be told before the first row.
	Needs Knowledge
	// NeedsUTF8 says that text of any other encoding cannot be written.
	NeedsUTF8 bool
	// HasHeader says that each part starts with its columns' names, up to the first newline that is not between quotes.
	HasHeader bool
	// Binary says that parts are not text, and apply Writing.Compression within themselves.
	Binary bool
	// ForTests says that only sheaf.test uses the format, so users are not told of it.
	ForTests bool
}

// Knowledge is how much is known, or needed, of a table's columns.
type Knowledge int

// Each level includes the one before.
const (
	NoColumns Knowledge = iota
	ColumnNames
	ColumnTypes
)

// An Inspection is what a file shows without being read whole.
type Inspection struct {
	// Schema has the file's columns, with their types if Known says so. If nothing is known, it has those of the first row.
	Schema *model.Schema
	Known  Knowledge
	// ColumnBytes, if the format can read one column without the others, has the stored size of each by its name.
	ColumnBytes map[string]int64
	Cuts
}

// A TableReader reads one piece of a table.
type TableReader interface {
	// Next returns the next row, which is borrowed until the next call, or io.EOF.
	//
	// Unless all columns are wanted, the row need have only those of RowReading.Columns that the file has, under their
	// own names or the wanted ones, and a field may come within its column. It is fastest to return exactly the wanted
	// columns, with row.Missing for those that the row lacks.
	//
	// After a *RowError the reader can go on with the next row. Any other error is final.
	Next() (row.Row, error)
	// Position says where the row that Next last returned, or failed on, is.
	Position() Position
	Close() error
}

// A Position is the place of a row in its file. Line is 0 in a format that has no lines.
type Position struct {
	// Line counts from 1 at the byte From, so that a piece need not know how many lines come before it.
	Line, From int64
	// Row counts from 1 at the start of the file.
	Row int64
}

// A RowError says that one row cannot be read, though those after it can. Rows adds its place.
type RowError struct {
	Cause error
	// Text is the row as it is stored. It is borrowed, and may be empty.
	Text []byte
}

func (e *RowError) Error() string { return e.Cause.Error() }
func (e *RowError) Unwrap() error { return e.Cause }

// A TableWriter writes one part.
type TableWriter interface {
	// Write adds a row. If the writer was given a schema, the row has its columns in order, and a value that its column's
	// type cannot hold exactly is an error. An error of the part's own writer comes back unchanged or wrapped.
	Write(r row.Row) error
	// Close writes what is left, and leaves the part's writer open.
	Close() error
}

// TableNamed returns the format that a flag names, or nil.
func TableNamed(name string) Table {
	for _, table := range Tables {
		if table.Info().Name == name {
			return table
		}
	}
	return nil
}

// TableNames lists the formats that users may choose.
func TableNames() (names []string) {
	for _, table := range Tables {
		if info := table.Info(); !info.ForTests {
			names = append(names, info.Name)
		}
	}
	return names
}

// tableWithMagic returns the format that a file's first bytes tell, or nil.
func tableWithMagic(head []byte) Table {
	for _, table := range Tables {
		if magic := table.Info().Magic; magic != "" && startsWith(head, magic) {
			return table
		}
	}
	return nil
}
