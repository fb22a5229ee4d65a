package chain

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Go job's steps may say for themselves which columns they read, and how their rows are grouped. This file turns
// that into what the user's flags would have said.

// checkShape refuses the flags that would contradict the program.
func (s *Step) checkShape() error {
	if len(s.Program.Steps) == 0 {
		return fmt.Errorf("%s has no steps", s.Program.Name)
	}
	first, last, flags := s.Program.Steps[0], s.lastShape(), s.Settings
	for _, f := range []struct {
		name    string
		refused bool
		why     string
	}{
		{"--columns", s.Table.Columns != "" && len(first.Columns) > 0 && !first.AllColumns, "it chooses its own"},
		{"--key", flags.Key != "" && last.ReducesRows, "it chooses its own keys"},
		{"--then-by", flags.ThenBy != "" && last.ReducesRows, "it chooses its own keys"},
		{"--aggregate", flags.Aggregate != "" && last.ReducesRows, "it has its own Reduce"},
		{"--top", flags.Top != 0 && last.ReducesRows, "it has its own Reduce"},
		{"--top", flags.Top != 0 && last.Aggregate != "", "it aggregates, and ranking its totals takes a second step"},
		{"--aggregate", flags.Aggregate != "" && last.Top != 0, "it keeps top rows, and aggregating those takes a second step"},
	} {
		if f.refused {
			return fmt.Errorf("%s takes no %s: %s", s.Program.Name, f.name, f.why)
		}
	}
	return nil
}

// over fills in from a job's shape what the flags leave open.
func (g grouping) over(shape *model.StepShape) (_ grouping, err error) {
	g.ProgramReduces = shape.ReducesRows
	g.TotalOrder = g.TotalOrder || shape.TotalOrder
	if g.Reducers == nil && shape.Reducers > 0 {
		g.Reducers = new(int(shape.Reducers))
	}
	if len(g.key) == 0 {
		if g.key, err = graph.ParseKeys("the job's Key", shape.Key); err != nil {
			return g, err
		}
	}
	if len(g.thenBy) == 0 && len(g.Aggregates) == 0 {
		if g.thenBy, err = graph.ParseKeys("the job's ThenBy", shape.ThenBy); err != nil {
			return g, err
		}
	}
	if !g.shrinks() {
		g.Top = shape.Top
		err = g.setAggregate("the job's Aggregate", shape.Aggregate)
	}
	return g, err
}

// selectFor gives a job the columns that it asks for.
func (s *Step) selectFor(b *graph.Builder, r graph.Result, shape *model.StepShape) (_ graph.Result, err error) {
	names := s.columnsOf(shape)
	if len(names) > 0 && !shape.AllColumns {
		return b.Select(r, names)
	}
	for _, name := range names {
		if r, err = b.Require(r, name); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (s *Step) columnsOf(shape *model.StepShape) (names []graph.Name) {
	for _, name := range shape.Columns {
		names = append(names, graph.Name{Text: name, Flag: s.Program.Name})
	}
	return names
}
