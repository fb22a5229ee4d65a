package csv

import (
	"bytes"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// The header is looked for among the first windowRows rows that are not blank, as far as they start within windowSize.
const (
	windowRows = 100
	windowSize = 1 << 20
)

// A survey describes the first rows of a file, as one delimiter cuts them.
type survey struct {
	delimiter string
	rows      []shape
}

// A shape is what the choice of a header needs to know of a row.
type shape struct {
	place
	// cells is 0 if the row cannot be cut into cells.
	cells int
	// used counts the cells up to the last that is not empty.
	used int
	// hasGaps says that one of those is empty, other than the first, which pandas leaves so.
	hasGaps bool
	// names counts the columns that the job names, and that the row has.
	names int
}

// isTitle reports whether only the row's first cell has text.
func (s shape) isTitle() bool { return s.used == 1 }

// fits reports whether a row could be below this header, if empty cells at the end of either do not count.
func (s shape) fits(below shape) bool {
	return s.cells > 0 && below.cells >= s.used && below.used <= s.used
}

// misfits counts the rows that do not fit the first.
func (s survey) misfits() (count int) {
	for _, below := range s.rows[1:] {
		if !s.rows[0].fits(below) {
			count++
		}
	}
	return count
}

// splits reports whether the delimiter cuts the first row into several cells.
func (s survey) splits() bool { return len(s.rows) > 0 && s.rows[0].cells > 1 }

// A nameSet holds the names that the job uses, each as row.Loose has it.
type nameSet map[string]bool

// eachRow scans the rows of the window that starts at a place, until visit returns false. A row with no end is the last.
func (r *reader) eachRow(from place, delimiter string, visit func(at place, hasCells bool) bool) error {
	r.restart(from, delimiter)
	for count := 0; count < windowRows && r.offset()-from.offset < windowSize; {
		at := r.place()
		err := r.scan()
		if errors.Is(err, io.EOF) || r.err != nil {
			break
		}
		if err == nil && isBlank(r.stored(), delimiter) {
			continue
		}
		count++
		if !visit(at, err == nil && r.junkLine == 0 && r.cells <= row.MaxColumns) || err != nil {
			break
		}
	}
	return r.err
}

// survey describes the rows of the window. It stops at one that has all the names, unless there may be a title to tell from it.
func (r *reader) survey(from place, delimiter string, names nameSet) (survey, error) {
	s := survey{delimiter: delimiter}
	err := r.eachRow(from, delimiter, func(at place, hasCells bool) bool {
		found := shape{place: at}
		if hasCells {
			found = r.shapeOfRow(at, names)
		}
		s.rows = append(s.rows, found)
		return len(names) == 0 || found.names < len(names) || found.isTitle() || s.rows[0].isTitle()
	})
	return s, err
}

func (r *reader) shapeOfRow(at place, names nameSet) shape {
	s := shape{place: at, cells: r.cells}
	seen := map[string]bool{}
	for i := range r.cells {
		if r.isEmptyCell(i) {
			continue
		}
		s.hasGaps = s.hasGaps || i > max(s.used, 1)
		s.used = i + 1
		if len(names) > 0 {
			if name := row.Loose(r.name(i)); names[name] {
				seen[name] = true
			}
		}
	}
	s.names = len(seen)
	return s
}

// name returns a cell of the last row as the name of a column.
func (r *reader) name(i int) string {
	r.unescaped = r.unescaped[:0]
	text := r.cell(i)
	if i > 0 && bytes.HasPrefix(r.storedCell(i), space) {
		text = unspace(text)
	}
	if r.charmap != nil {
		text = r.toUTF8(text)
	}
	return string(bytes.TrimSpace(text))
}
