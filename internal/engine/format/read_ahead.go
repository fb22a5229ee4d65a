package format

import "github.com/sheaf-mr/sheaf/internal/engine/row"

// RowBatches gives a piece's rows both one by one and in batches. Call NextRow and Ahead by turns.
type RowBatches interface {
	NextRow() (row.Row, error)
	BatchReader
	// Place names the last row that was returned or passed.
	Place() string
}

// InBatches returns the reader itself if it HasBatches, and otherwise one that makes them by copying its rows.
func (r *RowReader) InBatches() RowBatches {
	if r.HasBatches() {
		return r
	}
	return &readAhead{reader: r, text: make([]byte, 0, aheadBytes)}
}

// These keep a batch in the processor's cache.
const aheadRows, aheadValues, aheadBytes = 128, 1024, 16 << 10

// BatchRows is how many rows of so many columns make a batch. It may be 0.
func BatchRows(columns int) int { return min(aheadRows, aheadValues/max(columns, 1)) }

type readAhead struct {
	reader *RowReader
	// columns are those of the batch. Its values lie column by column, each with room for stride rows, and borrow text.
	columns *row.Columns
	values  []row.Value
	stride  int
	text    []byte
	// positions has one for each row of the batch, of which passed have been taken.
	positions []Position
	passed    int
	// before is the position of the row before them.
	before Position
	// misfit, if it has columns, is the reader's latest row. It comes after the batch, which had no place for it.
	misfit row.Row

	vectors []row.Vector
	current []row.Value
}

func (a *readAhead) NextRow() (next row.Row, err error) {
	if a.passed < len(a.positions) {
		a.current = a.current[:0]
		for column := range a.columns.Names {
			a.current = append(a.current, a.values[column*a.stride+a.passed])
		}
		a.passed++
		return row.Row{Columns: a.columns, Values: a.current}, nil
	}
	a.positions, a.passed = a.positions[:0], 0
	next, a.misfit = a.misfit, row.Row{}
	if next.Columns == nil {
		next, err = a.reader.NextRow()
	}
	a.columns, a.before = next.Columns, a.reader.Position()
	return next, err
}

func (a *readAhead) Ahead() row.Batch {
	if len(a.positions) == 0 {
		a.fill()
	}
	a.vectors = a.vectors[:0]
	if a.passed == len(a.positions) {
		return row.Batch{}
	}
	for column := range a.columns.Names {
		a.vectors = append(a.vectors, row.Vector{Values: a.values[column*a.stride:][a.passed:len(a.positions)]})
	}
	return row.Batch{Columns: a.columns, Vectors: a.vectors, Len: len(a.positions) - a.passed}
}

// fill copies the rows that follow, while they have the columns of the one before them.
func (a *readAhead) fill() {
	if a.values == nil {
		a.values = make([]row.Value, aheadValues)
	}
	a.stride = BatchRows(len(a.columns.Names))
	a.text = a.text[:0]
	for index := range a.stride {
		next, err := a.reader.NextRow()
		if err != nil {
			return // The reader returns it again.
		}
		if next.Columns != a.columns || !a.keep(next.Values, index) {
			a.misfit = next
			return
		}
		a.positions = append(a.positions, a.reader.Position())
	}
}

func (a *readAhead) keep(values []row.Value, index int) (fits bool) {
	text := a.text
	for column, v := range values {
		size := len(v.Bytes())
		if size > cap(text)-len(text) {
			return false
		}
		if size > 0 {
			v, text = v.CopyTo(text)
		}
		a.values[column*a.stride+index] = v
	}
	a.text = text
	return true
}

func (a *readAhead) Pass(rows int) { a.passed += rows }

func (a *readAhead) Place() string {
	if a.passed == 0 {
		return a.reader.file.Describe(a.before)
	}
	return a.reader.file.Describe(a.positions[a.passed-1])
}
