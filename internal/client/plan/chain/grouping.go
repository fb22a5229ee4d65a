package chain

import (
	"cmp"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

// A grouping is what a step's flags, or a job's shape, ask for. Its keys get their meaning once the columns are known.
type grouping struct {
	graph.Grouping
	key, thenBy []graph.Key
	// wholeRow makes all the columns the default key.
	wholeRow bool
}

// setAggregate takes a list of aggregates, or "first".
func (g *grouping) setAggregate(flag, text string) (err error) {
	if g.First = text == "first"; !g.First {
		g.Aggregates, err = graph.ParseAggregates(flag, text)
	}
	return err
}

// shrinks reports whether Sheaf itself makes fewer rows of each key's.
func (g grouping) shrinks() bool { return len(g.Aggregates) > 0 || g.First || g.Top > 0 }

// asked reports whether the rows must be shuffled, other than to get a number of parts.
func (g grouping) asked() bool {
	return len(g.key)+len(g.thenBy) > 0 || g.shrinks() || g.Reducer != nil || g.ProgramReduces || g.TotalOrder
}

func (g grouping) needed() bool { return g.asked() || g.Reducers != nil && *g.Reducers > 0 }

func (g grouping) apply(b *graph.Builder, r graph.Result) (graph.Result, error) {
	resolved, err := g.of(r)
	if err != nil {
		return r, err
	}
	return b.Group(r, resolved)
}

// of says what the grouping means for these rows. The default key is the first column, as it is the first field of a line.
func (g grouping) of(r graph.Result) (_ graph.Grouping, err error) {
	resolved := g.Grouping
	var keyErr error
	resolved.Key, keyErr = r.SortKeys(g.key)
	resolved.ThenBy, err = r.SortKeys(g.thenBy)
	names := r.Names()
	count := min(len(names), 1)
	switch {
	case keyErr != nil || err != nil:
		return resolved, cmp.Or(keyErr, err)
	case len(g.key) > 0 || g.shrinks() || g.ProgramReduces:
		count = 0
	case g.Reducer != nil:
	case len(g.thenBy) > 0:
		resolved.Key, resolved.ThenBy, resolved.TotalOrder = resolved.ThenBy, nil, true
		count = 0
	case g.wholeRow && r.Known() == format.NoColumns:
		return resolved, errors.New("the columns are not known before they are read, so sort needs --key or --columns")
	case g.wholeRow:
		count = len(names)
	case !g.TotalOrder && *g.Reducers == 1:
		count = 0 // One part, in input order.
	}
	for _, name := range names[:count] {
		resolved.Key = append(resolved.Key, graph.SortKey{Name: graph.Name{Text: name, Flag: "the default of --key"}})
	}
	return resolved, nil
}
