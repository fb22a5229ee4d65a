package format

import (
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A row's source is its file's path, an @, and a number: the offset of its first byte in the file's text or, in a binary
// format, its own number. A line's number would take reading all that comes before the piece.

// sourceZeros pads the number, so that sources sort as text.
const sourceZeros = "00000000000000"

// An OffsetReader is a TableReader of text.
type OffsetReader interface {
	// Offset is where the row that Next last returned starts. It does not depend on how the file was cut.
	Offset() int64
}

// OrderSources gives the files ordinals, unless the sources of their rows would sort in this order without them. A file's
// ordinal is its place. With byRuns, neighbours whose paths are in order share one, so that a new file seldom changes any.
func OrderSources(files []*model.File, byRuns bool) {
	ordinals := make([]int, len(files))
	ordered := true
	for i := 1; i < len(files); i++ {
		before, own := sourcePrefix(files[i-1]), sourcePrefix(files[i])
		follows := before < own && !strings.HasPrefix(own, before)
		ordered = ordered && follows
		ordinals[i] = ordinals[i-1]
		if !follows || !byRuns {
			ordinals[i]++
		}
	}
	if ordered {
		return
	}
	width := len(strconv.Itoa(ordinals[len(files)-1]))
	for i, file := range files {
		digits := strconv.Itoa(ordinals[i])
		file.Ordinal = sourceZeros[:width-len(digits)] + digits + ":"
	}
}

// sourcePrefix is UTF-8 whatever the path is, so that any format can hold it.
func sourcePrefix(file *model.File) string {
	return file.Ordinal + strings.ToValidUTF8(file.Path, "\ufffd") + "@"
}

// noteSource sets source to that of the latest row.
func (r *RowReader) noteSource() {
	number := r.rows.Position().Row
	if text, ok := r.rows.(OffsetReader); ok {
		number = text.Offset()
	}
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], number, 10)
	r.source = append(r.source[:r.sourcePrefix], sourceZeros[min(len(digits), len(sourceZeros)):]...)
	r.source = append(r.source, digits...)
}
