package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Grouping sorts rows by Key and ThenBy, and then does at most one of Aggregates, First, Top, Reducer and ProgramReduces
// to each key's. With none of them it is a sort.
type Grouping struct {
	// Name is what to call a step of its own, or "" to say what it does.
	Name string
	// Without a Key, all rows are one group, unless WholeRow makes all of each row its key.
	Key, ThenBy []SortKey
	WholeRow    bool
	// DropsKey leaves the key's columns out of the result.
	DropsKey bool
	// PythonEquality makes keys equal as Python does: true is 1, and no text is a number.
	PythonEquality bool
	// KeepsOrder has the result in the order in which the rows were read, which takes one more step.
	KeepsOrder bool
	Aggregates []Aggregate
	First      bool
	Top        int64
	// Reducer gets the rows as lines, unless its shape says otherwise.
	Reducer *Program
	// ProgramReduces gives the rows back to the program that has emitted them. It needs Fuse.
	ProgramReduces bool
	TotalOrder     bool
	// Reducers is nil to leave the number to the size of the input.
	Reducers *int
	// Fuse says that nothing else reads the rows, so that the step which maps them may group them too.
	Fuse bool
}

// A SortKey is one column of an order.
type SortKey struct {
	Name
	Numeric, Reverse bool
}

// An Aggregate makes one column of a result that has a row for each key.
type Aggregate struct {
	// As is "" for a name such as sum_amount.
	As       string
	Function model.Aggregate_Function
	// Of has no Text for a count of rows.
	Of Name
}

// Uses lists the columns that the grouping names, each once.
func (g Grouping) Uses() (names []Name) {
	add := func(name Name) {
		if name.Text != "" && !slices.ContainsFunc(names, func(n Name) bool { return n.Text == name.Text }) {
			names = append(names, name)
		}
	}
	for _, key := range slices.Concat(g.Key, g.ThenBy) {
		add(key.Name)
	}
	for _, a := range g.Aggregates {
		add(a.Of)
	}
	return names
}

// name says what the step is for.
func (g Grouping) name() string {
	switch {
	case g.Name != "":
		return g.Name
	case len(g.Aggregates) > 0:
		return "aggregate"
	case g.First:
		return "first"
	case g.Top > 0:
		return "top"
	}
	return "sort"
}

func (g Grouping) onlySorts() bool {
	return len(g.Aggregates) == 0 && !g.First && g.Top == 0 && !g.runsCode()
}

func (g Grouping) runsCode() bool { return g.Reducer != nil || g.ProgramReduces }

// sortOfResult puts the grouping's result in a total order.
func (g Grouping) sortOfResult() Grouping {
	return Grouping{Key: g.Key, ThenBy: g.ThenBy, TotalOrder: true, Reducers: g.Reducers}
}

// EndsInMap reports whether all of r is what a program's map emits, so that the program can reduce it in the same step.
func (r Result) EndsInMap() bool { return r.CanFuse() && r.maker().RunsProgram }

// CanFuse reports whether all of r is what the map of a program or of a hash join emits, so that a Grouping with Fuse can share its step.
func (r Result) CanFuse() bool {
	s := r.maker()
	return s != nil && (s.RunsProgram || s.Lookup != nil) && s.Reducers == 0
}

// Group groups or sorts rows.
func (b *Builder) Group(r Result, g Grouping) (Result, error) {
	switch {
	case !r.rows:
		return r, fmt.Errorf("only rows have columns to group by, and %s is lines", r.describe())
	case len(g.Aggregates) > 0 && len(g.ThenBy) > 0:
		return r, errors.New("--then-by cannot change a count, sum, min, max or mean: leave it out, or sort the result in a second step")
	case b.seldomReused(g) && g.TotalOrder && len(g.Key) > 0 && !g.onlySorts() && !g.runsCode():
		return b.shrinkThenSort(r, g)
	case b.seldomReused(g) && !g.ProgramReduces:
		g.Fuse = false
	}
	fused := g.Fuse && g.Reducer == nil && r.CanFuse() && (!g.TotalOrder || b.canSample(r.maker().first))
	shaped := !r.asStored()
	r = r.clone()
	grouping, result, err := b.resolve(&r, g)
	if err != nil {
		return r, err
	}
	var s *Step
	switch {
	case fused && shaped:
		s = r.maker()
		s.shapeOutput(r)
	case fused:
		s = r.step
		grouping.Required = s.require(r)
	case g.Reducer != nil:
		s = b.programStep(r, *g.Reducer)
		s.read(r)
	default:
		if g.TotalOrder && !b.canSample(r) {
			r = b.Copy(r)
		}
		s = b.newStep(g.name())
		s.passesRows = len(g.Aggregates) == 0 && !g.DropsKey && !g.WholeRow // Learnt columns would make a missing one null.
		s.read(r)
	}
	s.Grouping, s.Top = grouping, g.Top
	s.expect(r.columns)
	// Text that is an integer sorts among the integers, so such keys are put in order by a step of their own.
	sortsAfter := g.TotalOrder && !g.runsCode() && slices.ContainsFunc(grouping.Key, (*model.SortColumn).GetTextEqualsInteger)
	s.TotalOrder = g.TotalOrder && !sortsAfter
	if err := b.chooseReducers(s, g.Reducers, nil); err != nil {
		return r, err
	}
	switch {
	case g.Reducer != nil:
		return s.yieldsOutputOf(*g.Reducer), nil
	case g.ProgramReduces:
		return s.yieldsRows(columns{}), nil
	case g.KeepsOrder:
		s.expect(result.withOrderColumn())
		return b.restoreOrder(s, result, g.Reducers)
	case sortsAfter:
		return b.Group(s.yieldsRows(result), g.sortOfResult())
	}
	return s.yieldsRows(result), nil
}

// resolve finds the columns that a grouping names, and those of its result. It narrows r to those that are needed.
func (b *Builder) resolve(r *Result, g Grouping) (_ *model.Grouping, result columns, _ error) {
	found := map[string]column{}
	var used columns
	for _, name := range g.Uses() {
		c, err := b.use(r, name)
		if err != nil {
			return nil, result, err
		}
		found[name.Text] = c
		used.addNew(c)
	}
	for _, key := range slices.Concat(g.Key, g.ThenBy) {
		if key.Numeric || g.PythonEquality {
			continue
		}
		if err := checkKeyTypes(key.Flag, r.originsOf(found[key.Text])); err != nil {
			return nil, result, err
		}
	}
	grouping := &model.Grouping{First: g.First, WholeRow: g.WholeRow, DropsKey: g.DropsKey}
	for _, key := range g.Key {
		c := found[key.Text]
		mixed := c.typ == nil && !key.Numeric && !g.onlySorts() && !g.PythonEquality
		grouping.Key = append(grouping.Key, &model.SortColumn{
			Name: c.name, Numeric: key.Numeric, Reverse: key.Reverse, TextEqualsInteger: mixed, PythonEquality: g.PythonEquality,
		})
		if key.Numeric {
			c = column{name: c.name, spelled: true}
		}
		result.list = append(result.list, c)
	}
	for _, key := range g.ThenBy {
		grouping.ThenBy = append(grouping.ThenBy, &model.SortColumn{Name: found[key.Text].name, Numeric: key.Numeric, Reverse: key.Reverse})
	}
	if len(g.Aggregates) == 0 {
		rows := r.passedOn()
		rows.list = slices.DeleteFunc(rows.list, func(c column) bool { return g.DropsKey && result.index(c.name) >= 0 })
		return grouping, rows, nil
	}
	for _, a := range g.Aggregates {
		aggregate, c := a.over(found[a.Of.Text])
		grouping.Aggregates = append(grouping.Aggregates, aggregate)
		result.list = append(result.list, c)
	}
	for i, c := range result.list {
		if result.index(c.name) < i {
			return nil, result, fmt.Errorf("the result would have two columns named %q: give each key once, and name an aggregate as in total=sum(amount)", c.name)
		}
	}
	r.keep(used.list)
	result.complete = true
	return grouping, result.passedOn(), nil
}

// over returns the aggregate of a column, and the column that it makes.
func (a Aggregate) over(of column) (*model.Aggregate, column) {
	aggregate := &model.Aggregate{Name: a.As, Function: a.Function, Column: of.name}
	if a.As == "" {
		aggregate.Name = a.Function.Label()
		if a.Of.Text != "" {
			aggregate.Name += "_" + a.Of.Text
		}
	}
	made := column{name: aggregate.Name, spelled: true}
	switch a.Function {
	case model.Aggregate_FUNCTION_COUNT:
		made.typ = &model.Type{Kind: model.Type_KIND_INT, Bits: 64}
	case model.Aggregate_FUNCTION_SUM:
		made.typ = sumType(of.typ)
	case model.Aggregate_FUNCTION_MEAN:
		made.typ = &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 64}
	case model.Aggregate_FUNCTION_MIN, model.Aggregate_FUNCTION_MAX:
		text := isKind(of.typ, model.Type_KIND_TEXT)
		aggregate.AsText = text && of.cast
		if !text || of.cast { // Any other text may be read as a number.
			made.typ, made.cast = of.typ, of.cast
		}
	}
	return aggregate, made
}

// sumType returns the type that holds the sum of any number of such values, or nil if only the sums can tell.
func sumType(of *model.Type) *model.Type {
	// Every reader of Parquet takes so many digits, and a count of rows has up to the other number.
	const portableDigits, countDigits = 38, 19
	switch {
	case isKind(of, model.Type_KIND_FLOAT):
		return &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 64}
	case isKind(of, model.Type_KIND_DECIMAL) && of.Precision+countDigits <= portableDigits:
		return &model.Type{Kind: model.Type_KIND_DECIMAL, Precision: portableDigits, Scale: of.Scale}
	}
	return nil
}
