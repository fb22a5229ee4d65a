package parquet

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// The limits of what is read, besides row.MaxDepth, row.MaxColumns (which counts leaves) and --max-record.
const (
	maxFooterBytes    = 256 << 20
	maxSchemaElements = 10 * row.MaxColumns
	maxRowGroups      = 1 << 20
	maxRowsInGroup    = math.MaxInt32
	maxPageHeader     = 16 << 20
	// maxPageBytes holds for a dictionary too, and both before and after compression.
	maxPageBytes = 512 << 20
	// maxBuffered bounds a page and a dictionary of each column in use. A row group may be larger, since it is streamed.
	maxBuffered = 1 << 30
	// maxRowBytes holds whatever --max-record says, since a nested value's length is kept in 32 bits.
	maxRowBytes = 1 << 30
)

// A refusal is an error of a file that may be valid, but cannot be read here.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(text string, args ...any) error { return refusal(fmt.Sprintf(text, args...)) }

func tooLarge(what string, size, limit int64) error {
	return refusef("%s has %s, and the limit is %s", what, humanize.IBytes(uint64(size)), humanize.IBytes(uint64(limit)))
}

// explain names the file in an error, and gives it a class. One that is neither the storage's nor a refusal is corruption.
func explain(path, place string, err error) error {
	if _, ofStorage := errors.AsType[*model.Problem](err); ofStorage {
		return err
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return format.Errorf("%s: %s%v", path, place, err)
	}
	return &format.CorruptError{Path: path, Reason: fmt.Sprintf("corrupt Parquet file: %s%v", place, err)}
}

// A budget counts the bytes of a reader's buffers whose sizes the file decides.
type budget struct{ used int64 }

// resize gives a buffer n items, of any content. It lets go of one that is far too large.
func resize[T any](b *budget, buffer *[]T, n int, itemSize int64) error {
	const small = 1 << 16
	if had := cap(*buffer); n <= had && (had <= small || n >= had/4) {
		*buffer = (*buffer)[:n]
		return nil
	}
	room := n + min(n/8, small) // Pages differ a little in size.
	b.used += int64(room-cap(*buffer)) * itemSize
	if b.used > maxBuffered {
		return refusef("the pages and dictionaries in use need more than %s at once: read fewer columns, or write smaller row groups",
			humanize.IBytes(maxBuffered))
	}
	*buffer = make([]T, n, room)
	return nil
}
