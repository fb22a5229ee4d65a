package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/charmap"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A reader reads the rows of one piece.
type reader struct {
	scanner
	layout
	file   *format.TableFile
	stream io.Closer
	// charmap, if it is set, is the encoding of the cells.
	charmap *charmap.Charmap
	// converted says that offsets in the text are not those in the file.
	converted    bool
	splittable   bool
	decimalComma bool

	// from is the offset from which lines are counted.
	from int64
	// rowStart is the offset of the latest row.
	rowStart int64
	// assumed says that the piece is a sample, which has not made sure that it starts outside quotes.
	assumed bool
	// atLongRow says that the next row is past --max-record, and has been reported.
	atLongRow bool

	row row.Row
	// picks holds for each value of row the index of its cell, or -1.
	picks []int
	batch batch
}

// openAtHeader returns a reader that has just passed the header.
func openAtHeader(file *format.TableFile, usualDelimiter string) (*reader, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, stream: text, converted: !text.Stored, decimalComma: file.Reading.GetDecimalComma()}
	r.memory = memories.Get().(*memory)
	r.buffer = buffer{held: r.block[:0], base: text.Start, limit: file.RecordLimit()}
	r.line, r.grown = 1, file.Grown
	r.text, err = r.decode(text)
	if err == nil {
		err = r.readHeader(usualDelimiter)
	}
	if err == nil {
		err = r.pickColumns()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.splittable = !r.converted && !r.endsAtCR && len(r.delimiter) == 1
	return r, nil
}

func (r *reader) pickColumns() error {
	wanted := r.file.Wanted
	if wanted == nil || wanted.AllColumns {
		r.row = row.Row{Columns: row.NewColumns(r.names...), Values: make([]row.Value, len(r.names))}
		r.picks = r.named
		return nil
	}
	places, err := row.Match(wanted.Columns, r.names)
	if err != nil {
		return format.Errorf("%s: %v", r.file.Path, err)
	}
	r.row = row.Row{Columns: row.NewColumns(wanted.Columns...), Values: make([]row.Value, len(places))}
	for _, place := range places {
		if place.Column < 0 || place.Field != "" {
			r.picks = append(r.picks, -1)
		} else {
			r.picks = append(r.picks, r.named[place.Column])
		}
	}
	return nil
}

// moveToPiece goes from the header to the first row that starts within the piece.
func (r *reader) moveToPiece() error {
	piece := r.file.Piece
	r.stop = piece.Offset + piece.Length
	switch {
	case r.converted && r.stop == r.file.Size:
		r.stop = math.MaxInt64
	case piece.Offset > r.offset() && piece.Length > 0:
		return r.seek(piece.Offset)
	case piece.Length == 0:
		r.stop = 0
	}
	return nil
}

func (r *reader) Next() (row.Row, error) {
	r.leaveBatch()
	if r.atLongRow {
		if err := r.passLongRow(); err != nil {
			return row.Row{}, err
		}
	}
	for r.offset() < r.stop {
		r.rowStart = r.offset()
		if err := r.scan(); err != nil {
			return row.Row{}, r.unlessMisplaced(r.scanError(err))
		}
		if isBlank(r.stored(), r.delimiter) {
			continue
		}
		if r.cells != r.width || r.junkLine != 0 || len(r.unnamed) > 0 {
			if err := r.checkRow(); err != nil {
				return row.Row{}, r.unlessMisplaced(&format.RowError{Cause: err, Text: r.stored()})
			}
		}
		r.unescaped = r.unescaped[:0]
		r.pickCells(r.row.Values, 0, 1)
		return r.row, nil
	}
	return row.Row{}, io.EOF
}

// scanError is a RowError for a line that is too long, since reading can go on after it.
func (r *reader) scanError(err error) error {
	if !errors.Is(err, errTooLong) || r.endsAtCR || len(r.delimiter) > 1 || bytes.IndexByte(r.rest()[:r.limit+1], '\n') >= 0 {
		return r.explain(err)
	}
	r.atLongRow = true
	return format.TooLong(r.rest(), r.limit)
}

// passLongRow moves past a row that is too long. It must be one line, since a piece that starts in it knows no other end.
func (r *reader) passLongRow() error {
	r.atLongRow = false
	for s := mayOpen; ; {
		next, err := r.peek(1)
		if err != nil {
			return err
		}
		line, _, ends := bytes.Cut(r.rest(), []byte{'\n'})
		for _, b := range line {
			s = s.after(b, r.delimiter[0])
		}
		r.at += len(line)
		switch {
		case !ends && len(next) > 0:
			continue
		case s == quoted:
			return r.errorAt(r.firstLine, "the row is longer than --max-record (%d bytes), and its line ends within quotes", r.limit)
		case ends:
			r.at++
		}
		r.restart(place{r.offset(), r.firstLine + 1}, r.delimiter)
		return nil
	}
}

// Stored returns the latest row as it is written, without the end of its line.
func (r *reader) Stored() []byte { return r.stored() }

// pickCells stores the wanted cells of the last row in values, from first on and stride apart.
func (r *reader) pickCells(values []row.Value, first, stride int) {
	for column, pick := range r.picks {
		i := first + column*stride
		if pick < 0 {
			continue
		}
		text := r.storedCell(pick)
		if len(text) > 0 && text[0] == quote {
			text = r.unquote(text)
			if len(text) == 0 {
				values[i] = row.QuotedEmptyCell()
				continue
			}
		} else if r.spaced && pick > 0 {
			text = unspace(text)
		}
		if r.charmap != nil {
			text = r.toUTF8(text)
		}
		values[i] = row.Cell(text, r.decimalComma)
	}
}

// checkRow says why the last row does not fit the header, if it does not.
func (r *reader) checkRow() error {
	if r.junkLine != 0 {
		return r.junkError()
	}
	if r.cells != r.width && r.cells != r.headerWidth {
		return fmt.Errorf("the row has %s, but the header on line %d has %d%s", countCells(r.cells), r.headerLine, r.headerWidth, r.advice())
	}
	for _, i := range r.unnamed {
		if i < r.cells && !r.isEmptyCell(i) {
			return fmt.Errorf("cell %d has a value, but the header on line %d has no name for it%s", i+1, r.headerLine, r.advice())
		}
	}
	return nil
}

func (r *reader) isEmptyCell(i int) bool {
	text := r.storedCell(i)
	return isBlank(text, " ") || string(text) == `""`
}

func countCells(n int) string {
	if n == 1 {
		return "1 cell"
	}
	return fmt.Sprintf("%d cells", n)
}

// advice ends the message for a row that does not fit.
func (r *reader) advice() string {
	switch {
	case !r.confirmed:
		return fmt.Sprintf(": if that is not the header, drop the lines above the header with --header-lines; "+
			"if cells are not separated by %q, give --delimiter", r.delimiter)
	case r.headerWidth == 1 && r.cells == 2 && r.delimiter == ",":
		return `: a cell that holds "," must be in quotes, unless --decimal-comma is given or --delimiter names another separator`
	case r.cells > r.headerWidth:
		return fmt.Sprintf(": a cell that holds %q must be in quotes, unless --delimiter names another separator", r.delimiter)
	}
	return ""
}

func (r *reader) junkError() error {
	if r.junkLine > r.firstLine {
		return fmt.Errorf("a quoted cell runs on for %d more line(s), and then text follows its closing quote: "+
			"a quote may never have been closed, or one within the cell is not written twice", r.junkLine-r.firstLine)
	}
	return fmt.Errorf("text follows the closing quote of a cell: a quote within quotes must be written twice, "+
		"and if cells are not separated by %q, give --delimiter", r.delimiter)
}

// explain adds the place to an error of scan.
func (r *reader) explain(err error) error {
	switch {
	case errors.Is(err, errUnclosed):
		return r.errorAt(r.quoteLine, "%v", err)
	case !errors.Is(err, errTooLong):
		return err
	case r.inQuotes:
		return r.errorAt(r.quoteLine, "a quote opens a cell on this line, and does not close within --max-record (%d bytes)", r.limit)
	}
	return r.errorAt(r.firstLine, "the row is longer than --max-record (%d bytes)", r.limit)
}

func (r *reader) errorAt(line int64, text string, args ...any) error {
	return format.Errorf("%s: %s", r.file.Describe(format.Position{Line: line, From: r.from}), fmt.Sprintf(text, args...))
}

func (r *reader) Position() format.Position {
	return format.Position{Line: max(r.firstLine, 1), From: r.from}
}

func (r *reader) Offset() int64    { return r.rowStart }
func (r *reader) Unfinished() bool { return r.unfinished }

func (r *reader) Close() error {
	if r.memory != nil {
		memories.Put(r.memory)
		r.memory = nil
		r.stop = 0
	}
	return r.closeStream()
}

func (r *reader) closeStream() error {
	stream := r.stream
	if stream == nil {
		return nil
	}
	r.stream = nil
	return stream.Close()
}
