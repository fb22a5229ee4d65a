package group

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A rowJoiner makes one row of a left row and a right one, for both kinds of join.
type rowJoiner struct {
	join *model.Join
	// selector is nil if the result has all the columns.
	selector *row.Selector
	// nulls is the right row of a left join's rows that have no match.
	nulls row.Row

	shapes row.PerColumns[*row.PerColumns[*joinedShape]]
	joined []row.Value
}

func newRowJoiner(join *model.Join) rowJoiner {
	j := rowJoiner{join: join}
	if len(join.Columns) > 0 {
		j.selector = row.NewSelector(join.Columns...)
	}
	j.nulls = row.Row{
		Columns: row.NewColumns(join.RightColumns...),
		Values:  slices.Repeat([]row.Value{row.NullValue()}, len(join.RightColumns)),
	}
	return j
}

// emitPair emits the result's row for two that match.
func (j *rowJoiner) emitPair(left, right row.Row, emit func(row.Row) error) error {
	joined, err := j.combine(left, right)
	if err != nil {
		return err
	}
	return j.emitSelected(joined, emit)
}

// emitUnmatched emits what the result has, if anything, for a left row with no match.
func (j *rowJoiner) emitUnmatched(left row.Row, emit func(row.Row) error) error {
	switch j.join.How {
	case model.Join_HOW_LEFT:
		return j.emitPair(left, j.nulls, emit)
	case model.Join_HOW_ANTI:
		return j.emitSelected(left, emit)
	default:
		return nil
	}
}

func (j *rowJoiner) emitSelected(r row.Row, emit func(row.Row) error) (err error) {
	if j.selector != nil {
		if r, err = j.selector.Select(r); err != nil {
			return err
		}
	}
	return emit(r)
}

// A joinedShape says how to join rows that have certain columns.
type joinedShape struct {
	columns *row.Columns
	// targets holds the index in the joined row of each right column, or -1 for one that is left out.
	targets []int
	// isKey marks the right columns that are of the key. One of those only stands in for a column that the left row lacks.
	isKey []bool
	// onlyAdds says that no right column takes the place of a left one.
	onlyAdds bool
	err      error
}

func (j *rowJoiner) shapeOf(left, right *row.Columns) *joinedShape {
	byRight := j.shapes.Get(left, func(*row.Columns) *row.PerColumns[*joinedShape] { return new(row.PerColumns[*joinedShape]) })
	return byRight.Get(right, func(right *row.Columns) *joinedShape { return j.newShape(left, right) })
}

func (j *rowJoiner) combine(left, right row.Row) (row.Row, error) {
	shape := j.shapeOf(left.Columns, right.Columns)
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

func (j *rowJoiner) newShape(left, right *row.Columns) *joinedShape {
	inLeft, err := row.Match(right.Names, left.Names)
	if err != nil {
		return &joinedShape{err: err}
	}
	keys, err := row.Match(namesOf(j.join.RightKey), right.Names)
	if err != nil {
		return &joinedShape{err: err}
	}
	shape := &joinedShape{onlyAdds: true}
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
		default:
			shape.onlyAdds = false
		}
		shape.targets = append(shape.targets, target)
		shape.isKey = append(shape.isKey, isKey)
	}
	shape.columns = row.NewColumns(names...)
	return shape
}
