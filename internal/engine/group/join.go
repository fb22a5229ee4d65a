package group

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A join sorts both tables by key. A record's key ends with its side, so that the right rows of a key come first. They are
// held, in a file if they are many, while the left rows pass.
const (
	rightSide byte = iota
	leftSide
)

type joiner struct {
	join *model.Join
	// sides packs and unpacks each side's rows. side is the one that a map task reads.
	sides [2]*sorter
	side  byte
	held  heldRows
	// selector is nil if the result has all the columns.
	selector *row.Selector
	// nulls is the right row of a left join's rows that have no match.
	nulls row.Row

	shapes row.PerColumns[*row.PerColumns[*joinedShape]]
	joined []row.Value
}

func newJoiner(step *model.Step, source int, scratch Scratch) *joiner {
	j := &joiner{join: step.Grouping.Join, held: heldRows{scratch: scratch}}
	j.sides[leftSide] = newSorter(&model.Grouping{Key: step.Grouping.Key}, step.UsualColumns)
	j.sides[rightSide] = newSorter(&model.Grouping{Key: j.join.RightKey}, step.UsualColumns)
	if source == 0 {
		j.side = leftSide
	}
	if len(j.join.Columns) > 0 {
		j.selector = row.NewSelector(j.join.Columns...)
	}
	j.nulls = row.Row{
		Columns: row.NewColumns(j.join.RightColumns...),
		Values:  slices.Repeat([]row.Value{row.NullValue()}, len(j.join.RightColumns)),
	}
	return j
}

func (j *joiner) Pack(r row.Row) (k, v []byte, err error) {
	side := j.sides[j.side]
	key, err := side.selector.Select(r)
	if err != nil {
		return nil, nil, err
	}
	matchesNothing := slices.ContainsFunc(key.Values, row.Value.IsBlank)
	if matchesNothing && (j.side == rightSide || j.join.How == model.Join_HOW_UNSPECIFIED) {
		return nil, nil, nil
	}
	side.v = side.codec.Append(side.v[:0], r)
	if matchesNothing {
		// Such rows may be many, so they are spread over the reducers.
		side.k = le.AppendUint64(append(side.k[:0], nullTag), xxh3.Hash(side.v))
	} else if side.k, err = side.keys.append(side.k[:0], key.Values); err != nil {
		return nil, nil, err
	}
	side.k = append(side.k, j.side)
	return side.k, side.v, nil
}

func (*joiner) Group(k []byte) []byte                 { return k[:len(k)-1] }
func (*joiner) Fold(func([]byte) []byte) shuffle.Fold { return shuffle.Fold{} }

func (j *joiner) Unpack(k, v []byte) (row.Row, error) { return j.sides[k[len(k)-1]].Unpack(k, v) }
func (j *joiner) Key(k, v []byte) (row.Row, error)    { return j.sides[k[len(k)-1]].Key(k, v) }

func (j *joiner) Reduce(sorted Records, emit func(row.Row) error) (err error) {
	defer j.held.close()
	if j.selector != nil {
		emit = selecting(j.selector, emit)
	}
	var left row.Row
	emitWith := func(right row.Row) error {
		joined, err := j.combine(left, right)
		if err != nil {
			return err
		}
		return emit(joined)
	}
	emitJoined := func(right []byte) error { return emitWith(j.sides[rightSide].codec.Decode(right)) }
	var current currentKey
	matched := false
	for k, v, ok := sorted.Next(); ok && err == nil; k, v, ok = sorted.Next() {
		if current.changesTo(j.Group(k)) {
			j.held.reset()
			matched = false
		}
		switch isAnti := j.join.How == model.Join_HOW_ANTI; {
		case k[len(k)-1] == rightSide:
			matched = true
			if !isAnti {
				err = j.held.add(v)
			}
		case matched && !isAnti:
			left = j.sides[leftSide].codec.Decode(v)
			err = j.held.each(emitJoined)
		case !matched && j.join.How == model.Join_HOW_LEFT:
			left = j.sides[leftSide].codec.Decode(v)
			err = emitWith(j.nulls)
		case !matched && isAnti:
			err = emit(j.sides[leftSide].codec.Decode(v))
		}
	}
	return err
}

func selecting(selector *row.Selector, emit func(row.Row) error) func(row.Row) error {
	return func(r row.Row) error {
		selected, err := selector.Select(r)
		if err != nil {
			return err
		}
		return emit(selected)
	}
}

// A joinedShape says how to join rows that have certain columns.
type joinedShape struct {
	columns *row.Columns
	// targets holds the index in the joined row of each right column, or -1 for one that is left out.
	targets []int
	// isKey marks the right columns that are of the key. One of those only stands in for a column that the left row lacks.
	isKey []bool
	err   error
}

func (j *joiner) combine(left, right row.Row) (row.Row, error) {
	byRight := j.shapes.Get(left.Columns, func(*row.Columns) *row.PerColumns[*joinedShape] { return new(row.PerColumns[*joinedShape]) })
	shape := byRight.Get(right.Columns, func(right *row.Columns) *joinedShape { return j.newShape(left.Columns, right) })
	if shape.err != nil {
		return row.Row{}, shape.err
	}
	j.joined = append(j.joined[:0], left.Values...)
	for i, target := range shape.targets {
		switch value := right.Values[i]; {
		case target == len(j.joined):
			j.joined = append(j.joined, value)
		case target < 0 || value.Kind() == row.Missing:
		case shape.isKey[i] && j.joined[target].Kind() != row.Missing:
		case j.joined[target].Kind() == row.Missing:
			j.joined[target] = value
		case right.Columns != j.nulls.Columns:
			return row.Row{}, fmt.Errorf("both tables of the join have the column %q, as in the rows %s and %s: join on it too, or leave it out of one table",
				right.Columns.Names[i], left, right)
		}
	}
	return row.Row{Columns: shape.columns, Values: j.joined}, nil
}

func (j *joiner) newShape(left, right *row.Columns) *joinedShape {
	inLeft, err := row.Match(right.Names, left.Names)
	if err != nil {
		return &joinedShape{err: err}
	}
	keys, err := row.Match(namesOf(j.join.RightKey), right.Names)
	if err != nil {
		return &joinedShape{err: err}
	}
	shape := &joinedShape{}
	names := slices.Clip(left.Names)
	for i, name := range right.Names {
		target := inLeft[i].Column
		shared := target >= 0 && inLeft[i].Field == ""
		isKey := slices.Contains(keys, row.Place{Column: i})
		switch {
		case isKey && !slices.Contains(j.join.Columns, name):
			target = -1
		case !shared:
			target = len(names)
			names = append(names, name)
		}
		shape.targets = append(shape.targets, target)
		shape.isKey = append(shape.isKey, isKey)
	}
	shape.columns = row.NewColumns(names...)
	return shape
}
