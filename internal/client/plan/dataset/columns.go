package dataset

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file reads the columns that a node's arguments name, and finds those that the nodes after it need.

// name returns a column that an argument of the node names.
func (n *node) name(text, argument string) graph.Name {
	return graph.Name{Text: text, Flag: argument, Position: n.Position}
}

func (n *node) names(texts []string) (names []graph.Name) {
	for _, text := range texts {
		names = append(names, n.name(text, n.method()+"()"))
	}
	return names
}

// keys returns the key and then_by of a grouping or a sort.
func (n *node) keys() (key, thenBy []graph.Key) {
	argument := "group_by()"
	if n.is(opDistinct, opSort) {
		argument = n.method() + "()"
	}
	for _, text := range n.Columns {
		key = append(key, graph.ParseNamedKey(n.name(text, argument)))
	}
	for _, text := range n.ThenBy {
		thenBy = append(thenBy, graph.ParseNamedKey(n.name(text, "then_by=")))
	}
	return key, thenBy
}

func (n *node) aggregates() (all []graph.Aggregate, _ error) {
	for _, pair := range n.Pairs {
		parsed, err := graph.ParseAggregates("aggregate()", pair.Value)
		if err != nil || len(parsed) != 1 || parsed[0].As != "" {
			return nil, fmt.Errorf(`aggregate(%s=%q): use "count", "count(COLUMN)", "sum(COLUMN)", "min(COLUMN)", "max(COLUMN)" or "mean(COLUMN)"`,
				pair.Name, pair.Value)
		}
		parsed[0].As, parsed[0].Of.Position = pair.Name, n.Position
		all = append(all, parsed[0])
	}
	return all, nil
}

func (n *node) on() (all []graph.Pair, _ error) {
	for _, text := range n.On {
		pairs, err := graph.ParsePairs("on=", text)
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			pair.Left.Position, pair.Right.Position = n.Position, n.Position
			all = append(all, pair)
		}
	}
	return all, nil
}

// cast converts some columns, each of which some row must have.
func cast(b *graph.Builder, r graph.Result, pairs []*model.PythonPair, argument, position string) (_ graph.Result, err error) {
	var columns []*model.Column
	for _, pair := range pairs {
		typ, err := types.ParseType(pair.Value)
		if err != nil {
			return r, fmt.Errorf("%s: the column %q: %w", argument, pair.Name, err)
		}
		columns = append(columns, &model.Column{Name: pair.Name, Type: typ})
	}
	for _, column := range columns {
		if r, err = b.Require(r, graph.Name{Text: column.Name, Flag: argument, Position: position}); err != nil {
			return r, err
		}
	}
	return graph.Cast(r, columns)
}

// named lists the columns that the node's own arguments name of one of its parents. Build reports any that are malformed.
func (n *node) named(parent *node) (names []graph.Name) {
	switch {
	case n.is(opSelect):
		return n.names(n.Columns)
	case n.is(opCast):
		for _, pair := range n.Pairs {
			names = append(names, n.name(pair.Name, "cast()"))
		}
	case n.is(opJoin):
		pairs, _ := n.on()
		for _, pair := range pairs {
			if parent == n.parents[0] {
				names = append(names, pair.Left)
			} else {
				names = append(names, pair.Right)
			}
		}
	case n.shuffles():
		g := graph.Grouping{}
		g.Aggregates, _ = n.aggregates()
		key, thenBy := n.keys()
		for _, k := range slices.Concat(key, thenBy) {
			g.Key = append(g.Key, k.SortKey)
		}
		return g.Uses()
	}
	return names
}

// headerNames lists the columns that an input's header must have.
func (n *node) headerNames() (texts []string) {
	for _, reader := range n.readers {
		for _, name := range reader.named(n) {
			if !slices.Contains(texts, name.Text) {
				texts = append(texts, name.Text)
			}
		}
	}
	return texts
}

// wanted lists the only columns of the node that matter to those after it, so that no others need be read or shuffled.
// It returns nil if all may matter. It follows only a line of single readers, and so takes no longer than that is.
func (n *node) wanted() (names []graph.Name) {
	for n.uses() == 1 && n.written == 0 {
		reader := n.readers[0]
		names = append(names, reader.named(n)...)
		switch {
		case reader.is(opSelect, opAggregate):
			return withoutRepeats(names)
		case reader.is(opCast, opTop), reader.is(opDistinct, opSort) && len(reader.Columns) > 0:
			n = reader
		default:
			return nil
		}
	}
	return nil
}

// withoutRepeats returns nil if two names are alike but not the same, since they may or may not be one column.
func withoutRepeats(names []graph.Name) (unique []graph.Name) {
	seen := map[string]string{}
	for _, name := range names {
		switch first, repeated := seen[row.Loose(name.Text)]; {
		case !repeated:
			seen[row.Loose(name.Text)] = name.Text
			unique = append(unique, name)
		case first != name.Text:
			return nil
		}
	}
	return unique
}
