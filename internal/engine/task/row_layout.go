package task

import (
	"errors"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/group"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// rowLayout is the layout of a step that groups rows. To a command, or in a message, a record is a line of fields.
type rowLayout struct {
	group.Grouper
	// search is for the columns that the grouping names, in the rows that a program emits.
	search *format.ColumnSearch
	// order is nil unless the rows are numbered, and next is the number of the next.
	order *row.Setter
	next  int64
	line  []byte
}

func (a *Attempt) newRowLayout() *rowLayout {
	source := 0
	if a.Stage().Kind != model.Stage_KIND_REDUCE {
		source = a.source().Index
	}
	scratch := func() (group.ScratchFile, error) { return shuffle.NewScratchFile(a.task.Scratch) }
	l := &rowLayout{
		Grouper: group.New(a.shuffled, source, scratch),
		search:  format.NewColumnSearch(a.Step().Grouping.Required),
	}
	if g := a.Step().Grouping; g.NumbersRowsOf(source) {
		const bitsOfRow = 40 // Those above hold model.MaxTasks. The id of such a task is its place.
		l.order, l.next = row.NewSetter(g.OrderColumn), a.task.Id<<bitsOfRow
	}
	return l
}

// errNotRows would be a mistake of the planner's, or of a program that has not said what it emits.
var errNotRows = errors.New("the step needs rows, and got lines: name their fields with --output-columns, or in Go use rows.Emit")

func (*rowLayout) pack(_, _ []byte) (k, v []byte, err error) { return nil, nil, errNotRows }
func (l *rowLayout) group(k []byte) []byte                   { return l.Group(k) }

func (l *rowLayout) appendKey(dst, k, v []byte) []byte {
	key, _ := l.Key(k, v) // A record that was packed can be unpacked.
	return row.AppendLine(dst, key.Values)
}

func (l *rowLayout) appendLine(dst, k, v []byte) []byte {
	whole, _ := l.Unpack(k, v)
	return row.AppendLine(dst, whole.Values)
}

func (l *rowLayout) value(k, v []byte) []byte {
	l.line = l.appendLine(l.line[:0], k, v)
	return l.line
}

// packRows returns a function that lays rows out as records for add.
func (l *rowLayout) packRows(add func(k, v []byte) error) func(row.Row) error {
	return func(r row.Row) error {
		if err := l.search.LookIn(r); err != nil {
			return Permanent(err)
		}
		if l.order != nil {
			r, _ = l.order.Set(r, row.IntValue(l.next))
			l.next++
		}
		k, v, err := l.Pack(r)
		if err != nil || k == nil {
			return Permanent(err)
		}
		return add(k, v)
	}
}

// packBatches is packRows for batches. It returns nil if the grouping takes rows only one at a time.
func (l *rowLayout) packBatches(into *shuffle.Sorter) func(row.Batch) (int, error) {
	packer, ok := l.Grouper.(group.BatchPacker)
	if !ok {
		return nil
	}
	return func(batch row.Batch) (int, error) {
		if !l.search.Done() {
			return 0, nil
		}
		taken, err := packer.PackBatch(batch, into)
		if into.Err() != nil {
			return taken, into.Err()
		}
		return taken, Permanent(err)
	}
}

// flush gives the sorter any rows of batches that have been held back.
func (l *rowLayout) flush(into *shuffle.Sorter) {
	if packer, ok := l.Grouper.(group.BatchPacker); ok {
		packer.Flush(into)
	}
}

// reduceRows is the Reduce of a step that groups rows, and has none of the user's.
func reduceRows(in *Groups, out *Output) error {
	return Permanent(in.layout.(*rowLayout).Reduce(in, out.EmitRow))
}
