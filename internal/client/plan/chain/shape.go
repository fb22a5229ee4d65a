package chain

import (
	"cmp"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Go job's steps may say for themselves which columns they read, and how their rows are grouped. This file turns
// that into what the user's flags would have said.

// adoptShape fills in the grouping that the program's last step asks for, wherever the user has given none.
func (s *Step) adoptShape() error {
	if len(s.Program.Steps) == 0 {
		return fmt.Errorf("%s has no steps", s.Program.Name)
	}
	first, last, flags := s.Program.Steps[0], s.lastShape(), s.Settings
	for _, f := range []struct {
		name    string
		refused bool
		why     string
	}{
		{"--columns", s.Table.Columns != "" && selectionOf(first, "") != nil, "it chooses its own"},
		{"--key", flags.Key != "" && last.ReducesRows, "it chooses its own keys"},
		{"--then-by", flags.ThenBy != "" && last.ReducesRows, "it chooses its own keys"},
		{"--aggregate", flags.Aggregate != "" && last.ReducesRows, "it has its own Reduce"},
		{"--top", flags.Top != 0 && last.ReducesRows, "it has its own Reduce"},
	} {
		if f.refused {
			return fmt.Errorf("%s takes no %s: %s", s.Program.Name, f.name, f.why)
		}
	}
	if !last.WritesRows {
		return nil
	}
	flags.Key = cmp.Or(flags.Key, last.Key)
	flags.ThenBy = cmp.Or(flags.ThenBy, last.ThenBy)
	flags.Aggregate = cmp.Or(flags.Aggregate, last.Aggregate)
	flags.Top = cmp.Or(flags.Top, last.Top)
	flags.TotalOrder = flags.TotalOrder || last.TotalOrder
	if s.Reducers == nil && last.Reducers > 0 {
		s.Reducers = new(int(last.Reducers))
	}
	return nil
}

// groupByShape groups the rows that one of the program's earlier steps emits, to which no flag applies.
func (s *Step) groupByShape(b *graph.Builder, r graph.Result, shape *model.StepShape) (graph.Result, error) {
	alone := &Step{
		Settings: &model.Step{}, groupsRows: true,
		Program: &model.Description{Name: s.Program.Name, Steps: []*model.StepShape{shape}},
	}
	err := cmp.Or(alone.parse(), alone.parseAggregates())
	if err != nil || !alone.groups() {
		return r, err
	}
	return alone.group(b, r, true)
}

// readByShape gives a program's step the columns that it names. The first step's have been selected already.
func readByShape(b *graph.Builder, r graph.Result, p graph.Program, first bool) (_ graph.Result, err error) {
	if names := selectionOf(p.Shape, p.Name); names != nil && !first {
		return b.Select(r, names)
	}
	if !p.Shape.AllColumns {
		return r, nil
	}
	for _, name := range namesOf(p.Shape, p.Name) {
		if r, err = b.Require(r, name); err != nil {
			break
		}
	}
	return r, err
}

// selectionOf is nil if the step reads all columns.
func selectionOf(shape *model.StepShape, program string) []graph.Name {
	if shape.AllColumns {
		return nil
	}
	return namesOf(shape, program)
}

func namesOf(shape *model.StepShape, program string) (names []graph.Name) {
	for _, name := range shape.Columns {
		names = append(names, graph.Name{Text: name, Flag: program})
	}
	return names
}
