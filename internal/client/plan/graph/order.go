package graph

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// orderColumn numbers rows on their way through a shuffle. No table has a column of that name.
const orderColumn = "\x00order"

// withOrderColumn is the columns of rows that a step has numbered.
func (c columns) withOrderColumn() columns {
	c.list = append(slices.Clip(c.list), column{name: orderColumn, typ: &model.Type{Kind: model.Type_KIND_INT, Bits: 64}, spelled: true})
	return c
}

// restoreOrder adds a step that puts the rows which s has numbered back in the order in which it read them.
func (b *Builder) restoreOrder(s *Step, result columns, reducers *int) (Result, error) {
	s.Grouping.OrderColumn = orderColumn
	s.passesRows = false
	by := []SortKey{{Name: Name{Text: orderColumn}}}
	return b.Group(s.yieldsRows(result.withOrderColumn()), Grouping{Name: "reorder", Key: by, DropsKey: true, TotalOrder: true, Reducers: reducers})
}

// canSample reports whether a step that reads r can have a total order, and if so keeps the plan's one sample for r's input.
func (b *Builder) canSample(r Result) bool {
	leaves := r.leaves()
	in := leaves[0].input
	switch {
	case len(leaves) > 1:
		return false
	case in == nil:
		return true
	case in.Paths || b.sampled != nil && b.sampled != in:
		return false
	}
	b.sampled = in
	return true
}
