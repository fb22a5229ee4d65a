package chain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Build returns the job's result. Each of the graph's steps has as its Origin the index of one of the chain's.
func (c *Chain) Build(b *graph.Builder, input *graph.Input) (graph.Result, error) {
	r := graph.Read(input)
	for i, s := range c.Steps {
		b.Origin = i
		var err error
		if r, err = s.build(b, r); err != nil {
			return r, s.errorAt(err)
		}
	}
	return r, nil
}

// build joins, then maps, and then groups.
func (s *Step) build(b *graph.Builder, r graph.Result) (_ graph.Result, err error) {
	runs := s.maps() || !s.groupsRows || !r.Rows()
	switch {
	case s.Joined == nil:
		r, err = s.narrow(b, r)
	case runs || s.groups():
		r, err = s.join(b, r, nil)
	default:
		r, err = s.join(b, r, s.Reducers)
	}
	if err == nil && runs {
		r, err = s.run(b, r)
	}
	if err == nil && s.groups() {
		r, err = s.group(b, r, runs)
	}
	if err != nil {
		return r, err
	}
	if s.Joined == nil && !runs && !s.groups() {
		r = b.Copy(r)
	}
	s.name(r)
	return r, nil
}

// name gives the user's name, if there is one, to the step that has made a result.
func (s *Step) name(r graph.Result) { r.Step().Name = cmp.Or(s.Name, r.Step().Name) }

// groups reports whether rows are shuffled for the sake of the step's flags.
func (s *Step) groups() bool {
	// A join that is the whole step has reducers anyway.
	forParts := s.Reducers != nil && *s.Reducers > 0 && (s.Joined == nil || s.maps())
	return s.groupsRows && (s.hasGroupingFlag() || s.Settings.Reducer != "" || s.lastShape().ReducesRows || s.Settings.TotalOrder || forParts)
}

// selection is --columns, or else the columns that the program asks for. It is nil for all.
func (s *Step) selection() []graph.Name {
	if len(s.columns) > 0 {
		return s.columns
	}
	return selectionOf(s.Program.Steps[0], s.Program.Name)
}

// narrow applies --columns and --types.
func (s *Step) narrow(b *graph.Builder, r graph.Result) (_ graph.Result, err error) {
	if !r.Rows() {
		return r, nil
	}
	all := r
	if names := s.selection(); names != nil {
		if r, err = b.Select(r, names); err != nil {
			return r, err
		}
	}
	for _, name := range s.inputTypes() {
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
func (s *Step) join(b *graph.Builder, left graph.Result, reducers *int) (_ graph.Result, err error) {
	right := graph.Read(s.Joined)
	for _, name := range s.inputTypes() {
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
	join := graph.Join{On: s.on, How: s.how, Columns: s.selection(), Reducers: reducers}
	joined, err := b.Join(left, right, join)
	if err != nil || s.maps() || len(s.aggregates) == 0 {
		return joined, err
	}
	if slices.ContainsFunc(s.key, func(key graph.Key) bool { return key.Numbered }) {
		return joined, nil // The numbers count in all the joined columns.
	}
	// Only what the aggregates use need be joined.
	g, err := s.grouping(joined)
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

// run adds each step of the program.
func (s *Step) run(b *graph.Builder, r graph.Result) (_ graph.Result, err error) {
	steps := s.Program.Expand(s.programSettings())
	for i, settings := range steps {
		p := graph.Program{Name: s.programName(), Settings: settings, Shape: s.Program.Steps[i]}
		p.LacksFormats = settings.Binary != "" && !s.Program.HasTableFormats
		if i == len(steps)-1 {
			p.Output = s.output
			if !s.groups() {
				p.Reducers = s.Reducers
			}
			if s.groupsRows && !s.isJob() {
				p.Shape = &model.StepShape{MapOnly: true}
			}
		}
		if r, err = readByShape(b, r, p, i == 0); err != nil {
			return r, err
		}
		if r, err = b.Run(r, p); err != nil {
			return r, err
		}
		if p.Shape.WritesRows && i < len(steps)-1 {
			if r, err = s.groupByShape(b, r, p.Shape); err != nil {
				return r, err
			}
		}
		s.name(r)
	}
	return r, nil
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

// group fuses with the step that has made r only if that is this step's own map.
func (s *Step) group(b *graph.Builder, r graph.Result, fuse bool) (graph.Result, error) {
	g, err := s.grouping(r)
	if err != nil {
		return r, err
	}
	g.Fuse = fuse
	return b.Group(r, g)
}

// grouping says what the step's flags mean for these rows.
func (s *Step) grouping(r graph.Result) (g graph.Grouping, err error) {
	g = graph.Grouping{
		Aggregates: s.aggregates, First: s.Settings.Aggregate == "first", Top: s.Settings.Top,
		TotalOrder: s.Settings.TotalOrder, Reducers: s.Reducers, ProgramReduces: s.lastShape().ReducesRows,
	}
	if g.Key, err = r.SortKeys(s.key); err != nil {
		return g, err
	}
	if g.ThenBy, err = r.SortKeys(s.thenBy); err != nil {
		return g, err
	}
	if s.Settings.Reducer != "" {
		g.Reducer = &graph.Program{Name: s.programName(), Settings: s.programSettings(), Output: s.output}
	}
	// With no key of the user's, the default is the first column, as it is the first field of a line.
	names := r.Names()
	count := min(len(names), 1)
	switch {
	case len(g.Key) > 0 || s.Settings.Aggregate != "" || g.Top > 0 || g.ProgramReduces:
		return g, nil
	case g.Reducer != nil:
	case len(g.ThenBy) > 0:
		g.Key, g.ThenBy, g.TotalOrder = g.ThenBy, nil, true
		return g, nil
	case s.sorts && r.Known() == format.NoColumns:
		return g, errors.New("the columns are not known before they are read, so sort needs --key or --columns")
	case s.sorts:
		count = len(names)
	case !g.TotalOrder && *s.Reducers == 1:
		return g, nil // One part, in input order.
	}
	for _, name := range names[:count] {
		g.Key = append(g.Key, graph.SortKey{Name: graph.Name{Text: name, Flag: "the default of --key"}})
	}
	return g, nil
}
