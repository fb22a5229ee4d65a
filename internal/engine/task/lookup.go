package task

import (
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/group"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A lookupTable is the right side of a hash join.
type lookupTable struct {
	*shuffle.Multimap
	// search has seen all of its rows.
	search *format.ColumnSearch
	digest uint64
}

// keptTable is that of the process's last task, since the next is likely to want the same.
var keptTable atomic.Pointer[lookupTable]

// keyingWork is that of the step before a hash join.
func (a *Attempt) keyingWork() Work {
	keyer := group.NewKeyer(a.Step())
	return Work{Map: func(in *Piece, out *Output) error {
		return in.Rows(func(r row.Row) error {
			entry, err := keyer.Entry(r)
			if err != nil {
				return Permanent(err)
			}
			if a.task.Replay != nil {
				return out.EmitRow(r) // A person cannot read the entry.
			}
			return out.EmitRow(entry)
		})
	}}
}

// openLookup sets a.table and a.lookup if the task joins its rows. Otherwise it frees the last task's table.
func (a *Attempt) openLookup() (err error) {
	table := keptTable.Swap(nil)
	if table != nil && table.digest != a.task.LookupDigest {
		table.Close()
		table = nil
	}
	lookup := a.shuffled.Lookup
	if lookup == nil || a.Stage().Kind == model.Stage_KIND_REDUCE {
		return nil
	}
	keyed := a.task.Spec.Steps[lookup.Step-1]
	if table == nil {
		if table, err = a.loadTable(lookup, keyed); err != nil {
			return err
		}
	}
	a.table, a.lookup = table, group.NewLookup(lookup, keyed, table.Multimap)
	a.columnCheck.add(table.search)
	return nil
}

// closeLookup keeps the table for the next task, if that can tell whether it is its own.
func (a *Attempt) closeLookup() {
	unwanted := a.table
	if unwanted != nil && unwanted.digest != 0 {
		unwanted = keptTable.Swap(a.table)
	}
	if unwanted != nil {
		unwanted.Close()
	}
}

// tableShare is how much of a task's memory a table may have.
func tableShare(memory int64) int64 { return memory / 4 * 3 }

// besideTable is what the table, if there is one, leaves of some memory. That does not depend on the machine.
func (a *Attempt) besideTable(memory int64) int64 {
	if a.table == nil {
		return memory
	}
	return memory - min(a.table.Size(), tableShare(memory))
}

func (a *Attempt) loadTable(lookup *model.Lookup, keyed *model.Step) (*lookupTable, error) {
	memory := a.task.Spec.Memory
	if limit := a.task.MemoryLimit; limit > 0 {
		memory = min(memory, limit)
	}
	entries, err := shuffle.NewMultimap(tableShare(memory), a.task.Scratch)
	if err != nil {
		return nil, err
	}
	table := &lookupTable{Multimap: entries, search: format.NewColumnSearch(lookup.Required), digest: a.task.LookupDigest}
	input, first := a.task.Spec.LookupOf(a.task.Claim.Stage, a.task.Claim.Task)
	for index := first; index < first+input.To && err == nil; index++ {
		err = a.readStepOutput(index, func(lines *shuffle.StepOutputReader) error { return table.load(keyed, lines) })
	}
	if err == nil {
		err = table.Finish()
	}
	if err != nil {
		table.Close()
		return nil, err
	}
	// The step before has counted these bytes, and they say nothing of this task's pace.
	a.meter.in.Store(0)
	a.meter.total.Store(0)
	return table, nil
}

func (t *lookupTable) load(keyed *model.Step, lines *shuffle.StepOutputReader) error {
	reader := format.OpenStepRows(keyed, 0, &model.RowReading{AllColumns: true}, lines, "the right side of the join")
	defer reader.Close()
	codec := row.NewCodec(keyed.UsualColumns)
	return format.Each(reader.NextRow, func(entry row.Row) error {
		key, value := entry.Values[0].Bytes(), entry.Values[1].Bytes()
		if !t.search.Done() {
			if err := t.search.LookIn(codec.Decode(value)); err != nil {
				return Permanent(err)
			}
		}
		switch {
		case len(key) == 0:
			return nil
		case keyed.KeysFor.How == model.Join_HOW_ANTI:
			return t.Add(key, nil)
		}
		return t.Add(key, value)
	})
}

// joining returns what Piece.rows should call so that the joined rows go to a sink.
func (a *Attempt) joining(to group.Sink) (one func(row.Row) error, many func(row.Batch) (int, error)) {
	one = func(left row.Row) error {
		match, err := a.lookup.Find(left)
		if err == nil {
			err = a.lookup.Emit(left, match, to.Row)
		}
		return Permanent(err)
	}
	many = func(batch row.Batch) (int, error) {
		taken, err := a.lookup.EmitBatch(batch, to)
		return taken, Permanent(err)
	}
	return one, many
}
