package graph

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A program may return any columns, so nothing is known of them. Most pass through it all the same, and a Parquet
// column of int32 should not come out as int64. So the steps after a Program that KeepsTypes remember what it read.

// inheritTypes adds to the step's former columns those of r, and those that r has had.
func (s *Step) inheritTypes(r Result) {
	s.keepsTypes = s.keepsTypes || slices.ContainsFunc(r.leaves(), func(leaf Result) bool { return leaf.step != nil && leaf.step.keepsTypes })
	if !s.keepsTypes {
		return
	}
	places := map[string]int{}
	var merged []*model.Column
	for _, c := range slices.Concat(r.history(), s.former) {
		i, seen := places[c.Name]
		switch {
		case c.Name == row.ItemColumn:
		case !seen:
			places[c.Name] = len(merged)
			merged = append(merged, c)
		case merged[i].Type == nil:
			merged[i] = c
		}
	}
	s.former = merged
}

// history lists the columns that r has or has had, the latest first.
func (r Result) history() []*model.Column {
	var all []*model.Column
	for _, c := range r.list {
		c = r.withCast(c)
		all = append(all, &model.Column{Name: c.name, Type: c.typ})
	}
	if !r.selected {
		all = append(all, r.casts...)
	}
	for _, member := range r.members {
		all = append(all, member.history()...)
	}
	if r.step != nil {
		all = append(all, r.step.former...)
	}
	if r.selected {
		all = slices.DeleteFunc(all, func(c *model.Column) bool { return r.index(c.Name) < 0 })
	}
	return all
}
