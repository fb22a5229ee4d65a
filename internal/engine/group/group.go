// Package group is what a step does with rows between its map and its result: it turns them into records whose bytewise
// order is the wanted one (key.go), and it is the built-in reduce, which sorts (this file), aggregates (aggregate.go) or
// joins (join.go). The sorter and the merge know nothing of any of this. A hash join (lookup.go) uses the same keys.
package group

import (
	"bytes"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Grouper carries out a step's Grouping. It is for one goroutine, and what a method returns lasts until the next call.
type Grouper interface {
	// Pack turns a row of the map's output into a record. k is nil for a row that can have no effect on the result.
	Pack(r row.Row) (k, v []byte, err error)
	// Group is the prefix of k that all the records of one key share.
	Group(k []byte) []byte
	// Fold combines records in the map. find returns what has been folded for a key so far, or nil. Pack may add a row
	// to that in place, and then returns no record.
	Fold(find func(k []byte) []byte) shuffle.Fold
	// Reduce turns sorted records into the step's result.
	Reduce(sorted Records, emit func(row.Row) error) error

	// Unpack returns the row that a record stands for, and Key the columns of its key.
	Unpack(k, v []byte) (row.Row, error)
	Key(k, v []byte) (row.Row, error)
}

// Records are in the order of their keys. The slices are borrowed until the next call.
type Records interface {
	Next() (k, v []byte, ok bool)
}

// Scratch creates a temporary file, for rows of one key that do not fit in memory.
type Scratch func() (ScratchFile, error)

// A ScratchFile goes away when it is closed.
type ScratchFile interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// New returns the Grouper of a step. source is the index of the one that a map task reads.
func New(step *model.Step, source int, scratch Scratch) Grouper {
	switch grouping := step.Grouping; {
	case grouping.Join != nil:
		return newJoiner(step, source, scratch)
	case len(grouping.Aggregates) > 0:
		return newAggregator(grouping)
	}
	s := newSorter(step.Grouping, step.UsualColumns)
	// A bare value has no place for its key, unless a program is to take the two apart.
	if step.Grouping.DropsKey || step.Top > 0 {
		s.stored = &keyDropper{key: namesOf(step.Grouping.Key), onlyOfItems: !step.Grouping.DropsKey}
	}
	return s
}

// A sorter stores whole rows under their keys.
type sorter struct {
	keys     *keyEncoder
	selector *row.Selector
	keyOnly  *row.Selector
	codec    *row.Codec
	// keepsFirst says that a record adds nothing to an earlier one of the same key.
	keepsFirst bool
	// Each of these is nil if there is nothing for it to do.
	wholeRow *wholeRowKey
	stored   *keyDropper
	k, v     []byte
}

func newSorter(grouping *model.Grouping, usual []*model.Schema) *sorter {
	keys := newKeyEncoder(grouping.Key, grouping.ThenBy)
	s := &sorter{
		keys: keys, selector: row.NewSelector(namesOf(keys.columns)...), keyOnly: row.NewSelector(namesOf(grouping.Key)...),
		codec: row.NewCodec(usual), keepsFirst: grouping.First && len(grouping.ThenBy) == 0,
	}
	if grouping.WholeRow {
		s.wholeRow = &wholeRowKey{ignored: grouping.OrderColumn}
	}
	return s
}

func (s *sorter) Pack(r row.Row) (k, v []byte, err error) {
	if s.k, err = s.appendKey(s.k[:0], r); err != nil {
		return nil, nil, err
	}
	if s.stored != nil {
		r = s.stored.drop(r)
	}
	s.v = s.codec.Append(s.v[:0], r)
	return s.k, s.v, nil
}

func (s *sorter) appendKey(dst []byte, r row.Row) ([]byte, error) {
	if s.wholeRow != nil {
		return s.wholeRow.append(dst, r)
	}
	selected, err := s.selector.Select(r)
	if err != nil {
		return nil, err
	}
	return s.keys.append(dst, selected.Values)
}

func (s *sorter) Group(k []byte) []byte { return s.keys.group(k) }

func (s *sorter) Fold(func([]byte) []byte) shuffle.Fold {
	if !s.keepsFirst {
		return shuffle.Fold{}
	}
	return shuffle.Fold{Bytes: func(_, first, _ []byte) ([]byte, error) { return first, nil }}
}

func (s *sorter) Reduce(sorted Records, emit func(row.Row) error) error {
	for _, v, ok := sorted.Next(); ok; _, v, ok = sorted.Next() {
		if err := emit(s.codec.Decode(v)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) Unpack(_, v []byte) (row.Row, error) { return s.codec.Decode(v), nil }
func (s *sorter) Key(_, v []byte) (row.Row, error)    { return s.keyOnly.Select(s.codec.Decode(v)) }

// A keyDropper takes the columns of their key out of rows.
type keyDropper struct {
	key         []string
	onlyOfItems bool
	others      row.PerColumns[*row.Selector]
}

func (d *keyDropper) drop(r row.Row) row.Row {
	r, _ = d.others.Get(r.Columns, d.selectOthers).Select(r) // Exact names are never in doubt.
	return r
}

func (d *keyDropper) selectOthers(all *row.Columns) *row.Selector {
	if d.onlyOfItems && !slices.Contains(all.Names, row.ItemColumn) {
		return row.NewSelector(all.Names...)
	}
	return row.NewSelector(slices.DeleteFunc(slices.Clone(all.Names), func(name string) bool { return slices.Contains(d.key, name) })...)
}

// A currentKey tells when sorted records pass from one key to the next.
type currentKey struct {
	key     []byte
	started bool
}

// changesTo reports whether key is another than the one before, and remembers it.
func (c *currentKey) changesTo(key []byte) bool {
	if c.started && bytes.Equal(key, c.key) {
		return false
	}
	c.started = true
	c.key = append(c.key[:0], key...)
	return true
}
