package graph

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxMembers keeps the sources of one step within a spec. A union of unions could otherwise double them at each call.
const maxMembers = 1000

// lineColumn is what WithSource calls a line.
const lineColumn = "line"

// Union returns the records of each result in turn. It costs no step: the one that reads it has a source for each.
// Unless all are rows, only a program can read it.
func Union(results ...Result) (Result, error) {
	u := Result{rows: true, columns: columns{complete: true}}
	for _, r := range results {
		if r.members != nil && r.unchanged() {
			u.members = append(u.members, r.members...)
		} else {
			u.members = append(u.members, r)
		}
		u.rows = u.rows && r.rows
		u.complete = u.complete && r.complete && slices.Equal(r.Names(), results[0].Names())
	}
	if len(u.leaves()) > maxMembers {
		return u, fmt.Errorf("a union may have up to %d members", maxMembers)
	}
	places := map[string]int{}
	for _, r := range results {
		for _, c := range r.list {
			i, seen := places[c.name]
			switch {
			case c.name == row.ItemColumn && !u.complete:
			case !seen:
				places[c.name] = len(u.list)
				u.list = append(u.list, column{name: c.name, typ: c.typ, cast: c.cast, spelled: c.spelled})
			default:
				u.list[i].typ, u.list[i].cast = widen(u.list[i].typ, c.typ), u.list[i].cast && c.cast
			}
		}
	}
	return u, nil
}

// widen returns nil if no type holds both. A job that needs one then learns where the values conflict.
func widen(a, b *model.Type) *model.Type {
	if wider, ok := types.Widen(a, b); ok {
		return wider
	}
	return nil
}

// leaves returns r or, for a union, the results of inputs and steps that it is made of.
func (r Result) leaves() (leaves []Result) {
	if r.members == nil {
		return []Result{r}
	}
	for _, member := range r.members {
		leaves = append(leaves, member.leaves()...)
	}
	return leaves
}

// afresh returns a union of r alone, whose operations come after all of r's. One reader selects before it converts, and
// converts a column once.
func (r Result) afresh() Result {
	return Result{members: []Result{r}, rows: r.rows, columns: r.passedOn()}
}

// AsItems returns an input's lines as rows that are bare strings. It returns any other result as it is.
func AsItems(r Result) Result {
	if r.rows || r.input == nil || r.input.Paths {
		return r
	}
	return linesAs(r.input, row.ItemColumn)
}

func linesAs(in *Input, name string) Result {
	return Result{input: in, rows: true, lineColumn: name, columns: columns{list: []column{textColumn(name)}, complete: true}}
}

func textColumn(name string) column {
	return column{name: name, typ: &model.Type{Kind: model.Type_KIND_TEXT}, spelled: true}
}

// WithSource adds a column that names each row's file and its place there. A line becomes a row with the column "line".
func WithSource(r Result, name Name) (_ Result, err error) {
	r = AsItems(r)
	switch {
	case slices.ContainsFunc(r.leaves(), func(leaf Result) bool { return leaf.input == nil || !leaf.rows }):
		return r, fmt.Errorf("%s must come before any function, grouping, sort or join, since only the reader of a file knows where a row is", name.Flag)
	case r.members != nil && r.unchanged():
		members := slices.Clone(r.members)
		for i := range members {
			if members[i], err = WithSource(members[i], name); err != nil {
				return r, err
			}
		}
		return Union(members...)
	case r.lineColumn == row.ItemColumn:
		r = linesAs(r.input, lineColumn)
	case r.sourceColumn != "":
		r = r.afresh()
	}
	if slices.ContainsFunc(r.list, func(c column) bool { return row.Loose(c.name) == row.Loose(name.Text) }) {
		return r, fmt.Errorf("%s has a column %q already: give %s another name", r.describe(), name.Text, name.Flag)
	}
	r = r.clone()
	r.sourceColumn = name.Text
	r.list = append(r.list, textColumn(name.Text))
	return r, nil
}
