package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A layout says which cells of a file's rows are which columns. Every piece derives the same one from the file's start.
type layout struct {
	names []string
	// named holds the index of each name's cell, and unnamed those of the other cells, which must be empty.
	named, unnamed []int
	// A row has as many cells as the header, or as the first rows. Those differ if only one has trailing delimiters.
	headerWidth, width int
	headerLine         int64
	// confirmed says that the header has a column that the job names.
	confirmed bool
	// spaced says that a space follows each delimiter, as in `a, b`, and is no part of the cell.
	spaced bool
	// firstRow is the offset just past the header.
	firstRow int64
}

// readLayout names the columns, and moves past the header.
func (r *reader) readLayout(h header) error {
	names, err := r.readNames(h)
	if err != nil {
		return err
	}
	below := r.place()
	r.layout = layout{headerWidth: len(names), headerLine: h.line, confirmed: h.names > 0, firstRow: below.offset}
	r.spaced = r.isSpaced()
	inUse, err := r.measureRows(h, below, names)
	if err != nil {
		return err
	}
	firstName := slices.IndexFunc(names, func(name string) bool { return name != "" })
	for i := range max(r.width, r.headerWidth) {
		switch {
		case i < len(names) && names[i] != "":
			r.names = append(r.names, names[i])
		// Before the first name, it is an index. Elsewhere, values with no name may show that the header is only a title.
		case i < len(names) && inUse[i] && (i < firstName || r.confirmed && !h.isTitle()):
			r.names = append(r.names, nameByPosition(i, names))
		default:
			r.unnamed = append(r.unnamed, i)
			continue
		}
		r.named = append(r.named, i)
	}
	if err := row.Respell(r.names, r.file.Wanted.GetSpellings()); err != nil {
		return r.errorAt(h.line, "%v", err)
	}
	r.restart(below, h.delimiter)
	return nil
}

// readNames returns a name for each cell of the header, which may be "".
func (r *reader) readNames(h header) ([]string, error) {
	r.restart(h.place, h.delimiter)
	if err := r.scan(); err != nil {
		return nil, r.explain(err)
	}
	switch {
	case bytes.IndexByte(r.stored(), 0) >= 0:
		return nil, r.errorAt(h.line, "the header has a NUL byte: if the file is UTF-16 with no byte order mark, give --encoding utf-16le or utf-16be")
	case r.junkLine != 0:
		return nil, r.errorAt(h.line, "%v; if this is not the header, give --header-lines", r.junkError())
	case r.cells > row.MaxColumns:
		return nil, r.errorAt(h.line, "the header has %d columns, and the most that a table may have is %d", r.cells, row.MaxColumns)
	}
	names := make([]string, r.cells)
	positions := make(map[string]int, r.cells)
	for i := range names {
		names[i] = r.name(i)
		if strings.Contains(names[i], "\r") && r.storedCell(i)[0] != quote {
			return nil, r.errorAt(h.line, "the header has a CR outside quotes: if lines end with CR alone, convert the file with `tr '\\r' '\\n'`")
		}
		if earlier, isTaken := positions[names[i]]; isTaken && names[i] != "" {
			return nil, r.errorAt(h.line, "columns %d and %d are both named %s: rename one or, if this is not the header, give --header-lines",
				earlier+1, i+1, row.ListNames(names[i:i+1]))
		}
		positions[names[i]] = i
	}
	return names, nil
}

// measureRows settles r.width and r.spaced by the first rows, and reports for each cell with no name whether they have a value in it.
func (r *reader) measureRows(h header, below place, names []string) (inUse []bool, err error) {
	inUse = make([]bool, len(names))
	hasUnnamed := slices.Contains(names, "")
	err = r.eachRow(below, h.delimiter, func(at place, hasCells bool) bool {
		if !hasCells {
			return true
		}
		r.spaced = r.spaced && !r.hasUnspacedCell()
		// Only if all the first rows agree can a trailing delimiter be told from a cell that should have been quoted.
		if r.width != 0 && r.width != r.cells || !h.fits(r.shapeOfRow(at, nil)) {
			r.width = r.headerWidth
		} else {
			r.width = r.cells
		}
		for i := range min(len(names), r.cells) {
			inUse[i] = inUse[i] || !r.isEmptyCell(i)
		}
		return hasUnnamed || r.spaced || r.width != r.headerWidth
	})
	if r.width == 0 {
		r.width = r.headerWidth
	}
	return inUse, err
}

// isSpaced reports whether the last row has spaces after its delimiters.
func (r *reader) isSpaced() bool {
	for i := 1; i < r.cells; i++ {
		if bytes.HasPrefix(r.storedCell(i), space) {
			return !r.hasUnspacedCell()
		}
	}
	return false
}

func (r *reader) hasUnspacedCell() bool {
	for i := 1; i < r.cells; i++ {
		if text := r.storedCell(i); len(text) > 0 && text[0] != ' ' && text[0] != quote {
			return true
		}
	}
	return false
}

var space = []byte{' '}

// unspace drops the space after a delimiter. It also drops the quotes of a cell such as ` "a"`, which the scanner takes
// for unquoted: had they hidden a delimiter or a newline, the row would have had the wrong number of cells.
func unspace(text []byte) []byte {
	text = bytes.TrimPrefix(text, space)
	if len(text) < 2 || text[0] != quote || text[len(text)-1] != quote {
		return text
	}
	text = text[1 : len(text)-1]
	if bytes.IndexByte(text, quote) < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
}

// nameByPosition names a column that the header does not, such as the index that pandas writes.
func nameByPosition(index int, taken []string) string {
	name := fmt.Sprintf("column%d", index+1)
	for slices.Contains(taken, name) {
		name += "_"
	}
	return name
}
