package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Options are what the command line adds to a job.
type Options struct {
	// Settings are copied to each step that runs Python. They have all of Step.Python but its stages.
	Settings *model.Step
	// Reducers is for every shuffle, or nil to leave the number to the size of the input.
	Reducers *int
	// Output has the format, the compression and the partitions of a result whose output() does not say.
	Output graph.Output
	// Printed says that the results will be printed, so that they are neither partitioned nor compressed by their own choice.
	Printed bool
}

// A Built job has its steps, and knows what to call their stages.
type Built struct {
	*graph.Graph
	// reduceNames and mapNames have those of the stages that are named for a function or a method.
	mapNames, reduceNames map[*graph.Step]string
	// needs are kept out of the steps, since those are fingerprinted.
	needs map[*model.PythonStage]*model.Resources
}

// A translator turns the nodes into results, in order.
type translator struct {
	Options
	*Built
	b       *graph.Builder
	results map[*node]graph.Result
	// alone marks the nodes whose result is made by a step for that node only, or is a view of such a result.
	alone map[*node]bool
}

// Build returns the job's steps.
func (j *Job) Build(b *graph.Builder, o Options) (*Built, error) {
	t := &translator{
		Options: o, b: b, results: map[*node]graph.Result{}, alone: map[*node]bool{},
		Built: &Built{mapNames: map[*graph.Step]string{}, reduceNames: map[*graph.Step]string{}, needs: map[*model.PythonStage]*model.Resources{}},
	}
	for _, n := range j.nodes {
		if err := t.add(n); err != nil {
			return nil, n.errorAt(err)
		}
	}
	return t.Built, t.write(j)
}

func (t *translator) add(n *node) (err error) {
	var r graph.Result
	switch {
	case n.input != nil:
		r = graph.Read(n.input.Input)
	case n.stage != nil && n.stage.nodes[0] != n:
		return nil // Its stage has been added.
	case n.stage != nil:
		return t.addStage(n)
	case n.is(opUnion):
		r, err = t.union(n)
	case n.is(opJoin):
		r, err = t.join(n)
		t.alone[n] = true
	case n.shuffles():
		r, err = t.group(n, graph.Grouping{Name: n.method()})
	default:
		r, err = t.view(n)
		t.alone[n] = t.fuses(n)
	}
	t.results[n] = r
	return err
}

// fuses reports whether only this node reads what its parent's step makes.
func (t *translator) fuses(n *node) bool { return t.alone[n.parents[0]] && n.parents[0].uses() == 1 }

// rows returns what a node reads, for one of Sheaf's own operations.
func (t *translator) rows(parent *node) graph.Result { return graph.AsItems(t.results[parent]) }

// view adds an operation that only says how the next step reads.
func (t *translator) view(n *node) (graph.Result, error) {
	r := t.rows(n.parents[0])
	switch {
	case n.is(opSelect):
		return t.b.Select(r, n.names(n.Columns))
	case n.is(opCast):
		return cast(t.b, r, n.Pairs, "cast()", n.Position)
	}
	return graph.WithSource(r, n.name(n.Name, "with_source()"))
}

func (t *translator) union(n *node) (graph.Result, error) {
	var members []graph.Result
	for _, parent := range n.parents {
		members = append(members, t.rows(parent))
	}
	return graph.Union(members...)
}

// addStage adds the stage whose root is n.
func (t *translator) addStage(n *node) (err error) {
	s := n.stage
	program := graph.Program{
		Name: s.name(), Settings: proto.CloneOf(t.Settings), KeepsTypes: true,
		Shape: &model.StepShape{MapOnly: true, ReadsRows: t.results[n.parents[0]].Rows(), WritesRows: true},
	}
	var r graph.Result
	switch {
	case !n.is(opReduce):
		r, err = t.b.Run(t.results[n.parents[0]], program)
	case t.fuses(n) && t.results[n.parents[0]].EndsInMap():
		r, err = t.group(n, graph.Grouping{ProgramReduces: true})
	default:
		program.Shape.ReadsRows = true
		r, err = t.group(n, graph.Grouping{Reducer: &program})
	}
	if err != nil {
		return err
	}
	step := r.Step()
	step.Results = s.resultCount()
	described := s.describe()
	t.needs[described] = s.needs
	if n.is(opReduce) {
		step.Python.Reduce = described
	} else {
		step.Python.Map, t.mapNames[step] = described, s.name()
	}
	for i, result := range s.results() {
		t.results[result], t.alone[result] = r.Nth(i), true
	}
	return nil
}

// group completes a grouping from the node's arguments, and adds it.
func (t *translator) group(n *node, g graph.Grouping) (_ graph.Result, err error) {
	parent := n.parents[0]
	r := t.rows(parent)
	maker := t.makerOf(parent)
	// The sample of a total order would run the map once more, on a machine that has all it needs.
	costlySample := n.is(opSort) && maker != nil && needsSpecialMachine(t.needs[maker.Python.GetMap()])
	g.Fuse = t.fuses(n) && !costlySample
	g.Reducers, g.PythonEquality = t.Reducers, true
	g.First, g.Top, g.TotalOrder, g.DropsKey = n.is(opDistinct), n.Top, n.is(opSort), n.DropsKey
	g.WholeRow = n.is(opDistinct, opSort) && len(n.Columns) == 0
	g.KeepsOrder = n.orderMatters && (n.is(opDistinct) || n.is(opTop) && len(n.Columns) > 0)
	if g.Aggregates, err = n.aggregates(); err != nil {
		return r, err
	}
	key, thenBy := n.keys()
	g.Key, _ = r.SortKeys(key) // Only a number can be wrong.
	g.ThenBy, _ = r.SortKeys(thenBy)
	if g.WholeRow && n.is(opSort) && n.items != stringItems && r.Known() > format.NoColumns {
		g.WholeRow = false
		for _, name := range n.names(r.Names()) {
			g.Key = append(g.Key, graph.SortKey{Name: name})
		}
	}
	if wanted := n.wanted(); wanted != nil && n.is(opTop, opDistinct, opSort) && !g.WholeRow && !parent.is(opKey) {
		r = t.narrow(r, withoutRepeats(slices.Concat(g.Uses(), wanted)))
	}
	mayFuse := g.Fuse && r.CanFuse()
	if r, err = t.b.Group(r, g); err != nil {
		return r, err
	}
	name := n.method()
	if n.stage != nil {
		name = n.stage.name()
	}
	if mayFuse && maker.Grouping != nil {
		t.reduceNames[maker] = name
		maker.Name += ", " + name
	}
	if t.reduceNames[r.Step()] == "" {
		t.reduceNames[r.Step()] = r.Step().Name
	}
	return r, nil
}

// makerOf returns the step that has made a node's result, or the one of which it is a view. It is nil for an input or a union.
func (t *translator) makerOf(n *node) *graph.Step {
	for n.is(opSelect, opCast) {
		n = n.parents[0]
	}
	return t.results[n].Step()
}

// narrow selects some columns, if it can. The node that names one which is not there will say so itself.
func (t *translator) narrow(r graph.Result, names []graph.Name) graph.Result {
	if narrowed, err := t.b.Select(r, names); err == nil && len(names) > 0 {
		return narrowed
	}
	return r
}

var joinKinds = map[string]model.Join_How{"left": model.Join_HOW_LEFT, "anti": model.Join_HOW_ANTI}

func (t *translator) join(n *node) (graph.Result, error) {
	left, right := t.rows(n.parents[0]), t.rows(n.parents[1])
	on, err := n.on()
	if err != nil {
		return left, err
	}
	join := graph.Join{PythonEquality: true, On: on, How: joinKinds[n.How], Columns: n.wanted(), Reducers: t.Reducers, KeepsOrder: n.orderMatters}
	joined, err := t.b.Join(left, right, join)
	if err != nil && join.Columns != nil {
		// The mistake may be in a later node, which will say so itself.
		join.Columns = nil
		return t.b.Join(left, right, join)
	}
	return joined, err
}

// NeedsOf returns what the functions of one of the job's stages need.
func (b *Built) NeedsOf(stage *model.Stage) *model.Resources {
	python := b.Steps[stage.Step].Python
	switch {
	case stage.Kind == model.Stage_KIND_REDUCE:
		return b.needs[python.GetReduce()]
	case stage.Kind.RunsCode():
		return b.needs[python.GetMap()]
	}
	return nil
}

// NameStages names each stage for its functions, or else for what it does.
func (b *Built) NameStages(stages []*model.Stage) {
	taken := map[string]int{"commit": 1, "cleanup": 1}
	for _, stage := range stages {
		if !stage.Kind.RunsCode() {
			continue
		}
		step := b.Steps[stage.Step]
		name := cmp.Or(b.reduceNames[step], notInName.ReplaceAllString(step.Name, "-"))
		switch {
		case stage.Kind == model.Stage_KIND_SAMPLE:
			name += "-sample"
		case stage.Kind == model.Stage_KIND_MAP && step.Reducers > 0:
			name = cmp.Or(b.mapNames[step], name+"-map")
		case stage.Kind == model.Stage_KIND_MAP:
			name = cmp.Or(b.mapNames[step], name)
		}
		taken[name]++
		stage.Name = name
		if taken[name] > 1 {
			stage.Name = fmt.Sprintf("%s.%d", name, taken[name])
		}
	}
}
