// Package format knows how records are stored in files: where a file may be cut into pieces, how a piece is read in
// batches of records, and how a part is written. No other package asks which format a job has. This one knows nothing
// of tasks or of where files are kept, and leaves codecs to package compression.
//
// A record is a line (lines.go), a whole file (whole_files.go), a file's path (file_paths.go) or a row (rows.go).
// Each way to store rows is a Table, in a package below this one.
package format

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// For returns the format of one of a step's sources, given its rows. It is the only code that chooses one.
func For(spec *model.Spec, rows *model.RowReading) Format {
	options := Options{MaxRecord: spec.MaxRecord, Reading: spec.Reading}
	switch {
	case rows != nil:
		return Rows{Options: options, Wanted: rows}
	case spec.Reading.GetFilePaths():
		return FilePaths{}
	case spec.Reading.GetWholeFiles():
		return WholeFiles(options)
	}
	return Lines(options)
}

// A Format is a way to store records in files.
type Format interface {
	// RecordName is what messages call one record, such as "line".
	RecordName() string

	// Check lets the planner refuse a file that Open would refuse, as far as the start of the file shows.
	Check(open Opener, file *model.File) error
	// Cuts says whether and where a file may be cut into pieces.
	Cuts(open Opener, file *model.File) (Cuts, error)
	// PartlyReadable reports whether a sample can read the start of a file without the rest.
	PartlyReadable() bool
	// EmptyFileHasRecord reports whether even a file of no bytes must be given to a task.
	EmptyFileHasRecord() bool

	// Open reads the records that start within a piece, after the file's header lines.
	//
	// A file that is not Splittable is never cut, so only a piece at offset 0 is decompressed. If such a piece's
	// length is not that of the file, it is a sample, and its length counts decompressed bytes.
	//
	// Corrupt input, a refused file and a record past MaxRecord are permanent problems. An error of the storage makes
	// the worker unfit, unless it has a class already.
	Open(open Opener, file *model.File, piece *model.Piece) (Reader, error)
}

// Cuts says how a file may be cut into pieces.
type Cuts struct {
	// Splittable says that it may be cut at any offsets.
	Splittable bool
	// Starts, if set, has in order the only offsets at which records start, so a piece that holds none of them is empty.
	Starts []int64
}

// Options holds the job's settings for reading.
type Options struct {
	// MaxRecord is the longest record in bytes, not counting a line's ending. Zero means no limit.
	MaxRecord int64
	// Reading may be nil.
	Reading *model.Reading

	// buffer lets a test start with a buffer smaller than a block.
	buffer int
}

// An Opener returns a file's stored bytes from an offset on: at least length of them or, if that is 0, all the rest.
type Opener func(offset, length int64) (io.ReadCloser, error)

// Head returns the first n stored bytes of a file, or all of a shorter one.
func Head(open Opener, file *model.File, n int64) ([]byte, error) {
	head := make([]byte, min(n, file.Size))
	if len(head) == 0 {
		return nil, nil
	}
	stream, err := open(0, int64(len(head)))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	_, err = io.ReadFull(&source{stream: stream, name: file.Path, size: file.Size}, head)
	return head, err
}

// A Reader reads one piece. Use either Next or NextBytes. Both return io.EOF at the end, and what they return is
// borrowed until the next call or Close.
type Reader interface {
	// Next returns one or more records.
	Next() (Batch, error)
	// NextBytes returns more of the piece as a command gets it on stdin. A record need not fit in memory.
	NextBytes() ([]byte, error)
	// Select, called before any read, limits the Reader to the records in a range, and reports whether it has any.
	// The range is updated as records pass, so that it can go on to the task's next piece.
	Select(*Range) (found bool, err error)

	// Records counts the records that have been returned.
	Records() int64
	// Line is the line of the piece, counted from 1, at which the latest read began. It is 0 if records have no lines.
	Line() int64
	// Digest is a hash of the records that have been read, however they were batched, or 0 if the file needs none.
	Digest() uint64
	// Consumed is how many of the piece's stored bytes have been read. Any goroutine may call it.
	Consumed() int64
	// Compressed reports whether the file is being decompressed, and so may yet prove corrupt.
	Compressed() bool
	// Close is safe to repeat.
	Close() error
}

// A Batch holds consecutive records. Records come in batches so that none costs a call through an interface.
type Batch struct {
	data []byte
	// delimited says that a newline follows each record. Otherwise data is one record.
	delimited bool
}

// All yields each record. The compiler inlines it, and the caller's loop into it.
func (b Batch) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest, more := b.data, true; more; more = len(rest) > 0 {
			record := rest
			rest = nil
			if b.delimited {
				end := bytes.IndexByte(record, '\n')
				record, rest = record[:end:end], record[end+1:]
			}
			if !yield(record) {
				return
			}
		}
	}
}

// Text returns the records as whole lines, each ending in a newline. It is empty for an empty file.
func (b Batch) Text() []byte {
	if len(b.data) == 0 || bytes.HasSuffix(b.data, newline) {
		return b.data
	}
	return append(b.data, '\n')
}

// Only returns a batch of one record, which starts at this offset in b.
func (b Batch) Only(offset int, record []byte) Batch {
	if !b.delimited {
		return b
	}
	end := offset + len(record) + 1
	return Batch{data: b.data[offset:end:end], delimited: true}
}

// A Range limits a replay to some of a task's records: Skip of them are still to be passed over, and then Take to be used.
type Range struct{ Skip, Take int64 }

// Done reports whether all of the range's records have been used. A nil Range has no end.
func (r *Range) Done() bool { return r != nil && r.Take == 0 }

// Advance moves past one record, and reports whether it is in the range.
func (r *Range) Advance() bool {
	switch {
	case r.Done():
		return false
	case r.Skip > 0:
		r.Skip--
		return false
	}
	r.Take--
	return true
}

// Each passes what next returns to use, until next returns io.EOF or either fails.
func Each[T any](next func() (T, error), use func(T) error) error {
	for {
		item, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := use(item); err != nil {
			return err
		}
	}
}
