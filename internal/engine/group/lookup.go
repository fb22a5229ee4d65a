package group

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A hash join takes two steps. The first passes the right rows through a Keyer. Each map of the second holds all of that
// in a table, and passes its own rows through a Lookup.

// A Keyer turns the right rows of a hash join into the keys and values of its table.
type Keyer struct {
	join *model.Join
	side *sorter
	// unread lists the columns of the key that the result lacks. They are stored as Missing, which takes one byte.
	unread row.PerColumns[[]int]
	values []row.Value
	entry  row.Row
}

// NewKeyer is for a step that has KeysFor.
func NewKeyer(step *model.Step) *Keyer {
	return &Keyer{
		join: step.KeysFor, side: newSorter(&model.Grouping{Key: step.KeysFor.RightKey}, step.UsualColumns),
		entry: row.Row{Columns: row.NewColumns(model.KeyedColumns()...), Values: make([]row.Value, 2)},
	}
}

// Entry returns a row of model.KeyedColumns, which lasts until the next call. Its key is empty if it matches nothing.
func (k *Keyer) Entry(r row.Row) (row.Row, error) {
	side := k.side
	key, err := side.selector.Select(r)
	if err != nil {
		return r, err
	}
	if side.k, err = side.keys.appendJoinKey(side.k[:0], key.Values); err != nil {
		return r, err
	}
	k.values = append(k.values[:0], r.Values...)
	for _, column := range k.unread.Get(r.Columns, k.findUnread) {
		k.values[column] = row.Value{}
	}
	side.v = side.codec.Append(side.v[:0], row.Row{Columns: r.Columns, Values: k.values})
	k.entry.Values[0], k.entry.Values[1] = row.BytesValue(side.k), row.BytesValue(side.v)
	return k.entry, nil
}

func (k *Keyer) findUnread(columns *row.Columns) (unread []int) {
	places, _ := row.Match(namesOf(k.join.RightKey), columns.Names) // The key has been selected, so it is not in doubt.
	for _, place := range places {
		if place.Column >= 0 && place.Field == "" && !slices.Contains(k.join.Columns, columns.Names[place.Column]) {
			unread = append(unread, place.Column)
		}
	}
	return unread
}

// appendJoinKey appends the key of a join's row, or nothing if the row can match none.
func (e *keyEncoder) appendJoinKey(dst []byte, key []row.Value) ([]byte, error) {
	if slices.ContainsFunc(key, row.Value.IsBlank) {
		return dst, nil
	}
	return e.append(dst, key)
}

// A Lookup joins left rows with their matches in a table, in the order of the left rows and then of the right ones.
type Lookup struct {
	rowJoiner
	table    *shuffle.Multimap
	codec    *row.Codec
	keys     *keyEncoder
	selector *row.Selector

	encoded []byte
	// These are for EmitBatch.
	gathered gathered
	sought   [][]byte
	found    []shuffle.Entry
	values   []row.Value
}

// NewLookup takes a table of what the step keyed has emitted, without the empty keys.
func NewLookup(lookup *model.Lookup, keyed *model.Step, table *shuffle.Multimap) *Lookup {
	return &Lookup{
		rowJoiner: newRowJoiner(lookup.Join), table: table, codec: row.NewCodec(keyed.UsualColumns),
		keys: newKeyEncoder(lookup.LeftKey, nil), selector: row.NewSelector(namesOf(lookup.LeftKey)...),
	}
}

// Find returns a left row's first match, for Emit.
func (l *Lookup) Find(left row.Row) (shuffle.Entry, error) {
	key, err := l.selector.Select(left)
	if err != nil {
		return 0, err
	}
	if l.encoded, err = l.keys.appendJoinKey(l.encoded[:0], key.Values); err != nil {
		return 0, err
	}
	var found [1]shuffle.Entry
	l.table.Find([][]byte{l.encoded}, found[:])
	return found[0], nil
}

// Emit emits the result's rows for a left row.
func (l *Lookup) Emit(left row.Row, match shuffle.Entry, emit func(row.Row) error) error {
	if match == 0 {
		return l.emitUnmatched(left, emit)
	}
	for match != 0 && l.join.How != model.Join_HOW_ANTI {
		progress.Note()
		var right []byte
		right, match = l.table.Value(match)
		if err := l.emitPair(left, l.codec.Decode(right), emit); err != nil {
			return err
		}
	}
	return nil
}
