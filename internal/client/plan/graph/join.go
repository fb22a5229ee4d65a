package graph

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Join says how the rows of two results are matched.
type Join struct {
	On  []Pair
	How model.Join_How
	// Columns are the result's. If it is nil, they are all of the left side's, and then the right side's but for its key.
	Columns []Name
	// Reducers is nil to leave the number to the size of the input.
	Reducers *int
	// KeepsOrder has the result in the order of the left rows, which takes a shuffle join one more step.
	KeepsOrder bool
	// PythonEquality makes keys equal as in Python, apart from text and integers.
	PythonEquality bool
}

// A Pair is a column of each side, whose values must be equal.
type Pair struct{ Left, Right Name }

// A side is one of the two results that are joined.
type side struct {
	Result
	key columns
	// needed is the key, and the side's part of Join.Columns.
	needed columns
}

// Join adds a step that joins two results: by a shuffle of both, or else as in lookup.go.
func (b *Builder) Join(leftRows, rightRows Result, j Join) (Result, error) {
	left, right := &side{Result: leftRows.clone()}, &side{Result: rightRows.clone()}
	join := &model.Join{How: j.How}
	s := b.newStep("join")
	s.Grouping, s.mayGrow = &model.Grouping{Join: join}, j.How != model.Join_HOW_ANTI
	looksUp := b.looksUp(leftRows, rightRows, j)
	for _, pair := range j.On {
		l, err := b.addKey(left, pair.Left)
		if err != nil {
			return leftRows, err
		}
		r, err := b.addKey(right, pair.Right)
		if err != nil {
			return leftRows, err
		}
		if err := checkKeyTypes(pair.Left.Flag, slices.Concat(left.originsOf(l), right.originsOf(r))); err != nil {
			return leftRows, err
		}
		mixed := l.typ == nil || r.typ == nil || isKind(l.typ, model.Type_KIND_TEXT) != isKind(r.typ, model.Type_KIND_TEXT)
		s.Grouping.Key = append(s.Grouping.Key, &model.SortColumn{Name: l.name, TextEqualsInteger: mixed, PythonEquality: j.PythonEquality})
		join.RightKey = append(join.RightKey, &model.SortColumn{Name: r.name, TextEqualsInteger: mixed, PythonEquality: j.PythonEquality})
	}
	var result columns
	var err error
	if j.Columns == nil {
		result, err = joinAll(left, right, j.How)
	} else {
		result, err = b.joinNamed(left, right, j)
	}
	if err != nil {
		return leftRows, err
	}
	if result.complete {
		join.Columns = result.Names()
		if j.KeepsOrder && !looksUp {
			join.Columns = append(join.Columns, orderColumn)
		}
	}
	if j.How == model.Join_HOW_LEFT && right.complete {
		join.RightColumns = right.Names()
	} else if j.How == model.Join_HOW_LEFT {
		s.columnsFrom = b.learn(right.Result, false)
	}
	if looksUp {
		b.lookUp(s, left.Result, right.Result)
		return s.yieldsRows(result.passedOn()), nil
	}
	if len(left.leaves()) > 1 {
		left.Result = b.Copy(left.Result) // Only a step's first source is the left side.
	}
	for _, side := range []*side{left, right} {
		s.read(side.Result)
		s.expect(side.columns)
	}
	if err := b.chooseReducers(s, j.Reducers, nil); err != nil {
		return leftRows, err
	}
	if j.KeepsOrder {
		s.expect(left.withOrderColumn())
		return b.restoreOrder(s, result.passedOn(), j.Reducers)
	}
	return s.yieldsRows(result.passedOn()), nil
}

func (b *Builder) addKey(s *side, name Name) (column, error) {
	name.side = s.describe()
	c, err := b.use(&s.Result, name)
	s.key.addNew(c)
	s.needed.addNew(c)
	return c, err
}

// joinAll returns the columns of a join that keeps them all.
func joinAll(left, right *side, how model.Join_How) (columns, error) {
	if how == model.Join_HOW_ANTI {
		right.keep(right.key.list)
		return left.columns, nil
	}
	result := columns{list: slices.Clone(left.list), complete: left.complete && right.complete}
	inLeft := map[string]bool{}
	for _, c := range left.list {
		inLeft[row.Loose(c.name)] = true
	}
	var shared []string
	for _, c := range right.list {
		switch {
		case right.key.index(c.name) >= 0:
		case inLeft[row.Loose(c.name)]:
			shared = append(shared, c.name)
		default:
			result.list = append(result.list, c)
		}
	}
	if len(shared) > 0 {
		return result, sharedError(left, right, shared...)
	}
	return result, nil
}

func sharedError(left, right *side, names ...string) error {
	return fmt.Errorf("both %s and %s have %s: add to --on what must be equal, and leave out the rest with --columns",
		left.describe(), right.describe(), row.ListNames(names))
}

// joinNamed returns the columns of a join that keeps j.Columns, and narrows each side to its part of them.
func (b *Builder) joinNamed(left, right *side, j Join) (columns, error) {
	sides := []*side{left, right}
	if j.How == model.Join_HOW_ANTI {
		sides = sides[:1]
	}
	result := columns{complete: true}
	for _, name := range j.Columns {
		c, err := b.take(sides, name)
		if err != nil {
			return result, err
		}
		result.addNew(c)
	}
	left.keep(left.needed.list)
	right.keep(right.needed.list)
	return result, nil
}

// take makes a column needed of each side that has it or may have it.
func (b *Builder) take(sides []*side, name Name) (column, error) {
	// certain says that some side is known to have the column, or must have it as its key.
	certain := slices.ContainsFunc(sides, func(s *side) bool { return s.complete && !s.Lacks(name.Text) || s.key.index(name.Text) >= 0 })
	var taken []column
	var have []string
	for i, s := range sides {
		if s.Lacks(name.Text) {
			have = append(have, s.Names()...)
			continue
		}
		required := s.required
		c, err := b.use(&s.Result, name)
		if err != nil {
			return c, err
		}
		if certain {
			s.required = required
		}
		if i > 0 && len(taken) > 0 && s.complete && sides[0].complete && s.key.index(c.name) < 0 {
			return c, sharedError(sides[0], s, name.Text)
		}
		s.needed.addNew(c)
		taken = append(taken, c)
	}
	switch {
	case len(taken) == 0:
		return column{}, fmt.Errorf("%s names the column %q, which the joined rows do not have: they have %s",
			name.Flag, name.Text, row.ListNames(have))
	case len(taken) == 2 && !sides[0].complete && sides[1].key.index(taken[1].name) < 0 && sides[0].key.index(name.Text) < 0:
		return taken[1], nil // The right side may be known to have it.
	}
	return taken[0], nil
}
