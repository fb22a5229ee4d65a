package chain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Build returns the job's results, each written as the job's defaults say unless its step has flags of its own. Each of
// the graph's steps has as its Origin the index of one of the chain's.
func (c *Chain) Build(b *graph.Builder, input *graph.Input, defaults graph.Output) (outputs []graph.Output, err error) {
	results := map[*Step]graph.Result{nil: graph.Read(input)}
	for i, s := range c.Steps {
		b.Origin = i
		right := results[s.joinedStep]
		if s.Joined != nil {
			right = graph.Read(s.Joined)
		}
		if results[s], err = s.build(b, results[s.from], right); err != nil {
			return nil, s.errorAt(err)
		}
		if s.published {
			outputs = append(outputs, s.publish(results[s], defaults))
		}
	}
	return outputs, nil
}

func (s *Step) publish(r graph.Result, o graph.Output) graph.Output {
	o.Result, o.Name, o.PartitionBy = r, s.Output.Name, s.partitionBy
	if s.Output.Format != "" {
		o.Format = format.TableNamed(s.Output.Format).Info()
	}
	switch s.Output.Compression {
	case "":
	case "none":
		o.Writing = nil
	default:
		o.Writing = &model.Writing{Compression: s.Output.Compression}
	}
	return o
}

// build joins r with right if it is asked to, then maps, and then groups.
func (s *Step) build(b *graph.Builder, r, right graph.Result) (_ graph.Result, err error) {
	runs := s.maps() || !s.groupsRows || !r.Rows()
	switch {
	case !s.joins():
		r, err = s.narrow(b, r)
	case runs || s.grouping.asked():
		r, err = s.join(b, r, right, nil)
	default:
		r, err = s.join(b, r, right, s.Reducers)
	}
	switch {
	case err != nil:
	case runs:
		r, err = s.run(b, r)
	case s.grouping.asked() || !s.joins() && s.grouping.needed():
		g := s.grouping
		g.Fuse = s.joins()
		r, err = g.apply(b, r)
	case !s.joins():
		r = b.Copy(r)
	}
	if err == nil {
		s.name(r)
	}
	return r, err
}

// name gives the user's name, if there is one, to the step that has made a result.
func (s *Step) name(r graph.Result) { r.Step().Name = cmp.Or(s.givenName(), r.Step().Name) }

// narrow applies --columns and --types.
func (s *Step) narrow(b *graph.Builder, r graph.Result) (_ graph.Result, err error) {
	if !r.Rows() {
		return r, nil
	}
	all := r
	if len(s.columns) > 0 {
		if r, err = b.Select(r, s.columns); err != nil {
			return r, err
		}
	}
	for _, name := range s.inputTypes {
		if r.Lacks(name.Text) { // It may only be left out.
			_, err = b.Require(all, name)
		} else {
			r, err = b.Require(r, name)
		}
		if err != nil {
			return r, err
		}
	}
	return graph.Cast(r, s.types)
}

// join applies --types to both sides, and --columns to the joined rows.
func (s *Step) join(b *graph.Builder, left, right graph.Result, reducers *int) (_ graph.Result, err error) {
	for _, name := range s.inputTypes {
		if left.Lacks(name.Text) && right.Lacks(name.Text) {
			return left, fmt.Errorf("--types names the column %q, which neither side of the join has", name.Text)
		}
	}
	if left, err = graph.Cast(left, s.types); err != nil {
		return left, err
	}
	if right, err = graph.Cast(right, s.types); err != nil {
		return left, err
	}
	join := graph.Join{On: s.on, How: s.how, Columns: s.columns, Reducers: reducers}
	if shape := s.Program.Steps[0]; join.Columns == nil && !shape.AllColumns {
		join.Columns = s.columnsOf(shape)
	}
	joined, err := b.Join(left, right, join)
	if err != nil || s.maps() || len(s.grouping.Aggregates) == 0 {
		return joined, err
	}
	if slices.ContainsFunc(s.grouping.key, func(key graph.Key) bool { return key.Numbered }) {
		return joined, nil // The numbers count in all the joined columns.
	}
	// Only what the aggregates use need be joined.
	g, err := s.grouping.of(joined)
	if err != nil {
		return left, err
	}
	for _, name := range g.Uses() {
		if join.Columns != nil && joined.Lacks(name.Text) {
			return left, fmt.Errorf("%s names the column %q, which --columns leaves out", name.Flag, name.Text)
		}
	}
	if join.Columns = g.Uses(); join.Columns == nil {
		join.Columns = []graph.Name{s.on[0].Left} // A row that is only counted needs some column.
	}
	return b.Join(left, right, join)
}

// run adds each step of the program. The flags that follow the map are for the last.
func (s *Step) run(b *graph.Builder, r graph.Result) (_ graph.Result, err error) {
	steps := s.Program.Expand(s.programSettings())
	for i, settings := range steps {
		p := graph.Program{Name: s.programName(), Settings: settings, Shape: s.Program.Steps[i]}
		p.LacksFormats = settings.Binary != "" && !s.Program.HasTableFormats
		var g grouping
		if i == len(steps)-1 {
			p.Output, p.Reducers = s.output, s.Reducers
			if s.groupsRows {
				g = s.grouping
			}
			if s.groupsRows && !s.isJob() {
				p.Shape = &model.StepShape{MapOnly: true}
			}
		}
		if r, err = s.runOne(b, r, p, g); err != nil {
			return r, err
		}
	}
	return r, nil
}

// runOne runs one step of the program, and groups any rows that it emits.
func (s *Step) runOne(b *graph.Builder, r graph.Result, p graph.Program, g grouping) (_ graph.Result, err error) {
	if r, err = s.selectFor(b, r, p.Shape); err != nil {
		return r, err
	}
	if p.Shape.WritesRows {
		if g, err = g.over(p.Shape); err != nil {
			return r, err
		}
		// Its reduce stage, if it has one, is the grouping's.
		p.Shape = &model.StepShape{MapOnly: true, ReadsRows: p.Shape.ReadsRows, WritesRows: true}
	}
	if g.needed() {
		p.Reducers = nil
	}
	if r, err = b.Run(r, p); err != nil {
		return r, err
	}
	s.name(r)
	if !g.needed() {
		return r, nil
	}
	g.Fuse = true
	return g.apply(b, r)
}

// programSettings are the step's, without those that have become operations on rows.
func (s *Step) programSettings() *model.Step {
	if !s.groupsRows {
		return s.Settings
	}
	settings := WithoutGrouping(s.Settings)
	settings.TotalOrder = false
	return settings
}
