package graph

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Two kinds of map must run again whenever any file is added: one that partitions by the bounds of a sample, and one that
// numbers its rows in input order. In an incremental job such a map gets a step of its own, after all the costly work.

// seldomReused reports whether the job is incremental, and the grouping's maps are of those kinds.
func (b *Builder) seldomReused(g Grouping) bool {
	reducers := int(b.reducersForInput(1))
	if g.Reducers != nil {
		reducers = *g.Reducers
	}
	return b.Incremental && (g.KeepsOrder || g.TotalOrder && reducers > 1)
}

// shrinkThenSort partitions by a hash to make few rows of each key's, and sorts only those.
func (b *Builder) shrinkThenSort(r Result, g Grouping) (Result, error) {
	g.TotalOrder = false
	shrunk, err := b.Group(r, g)
	if err != nil {
		return r, err
	}
	return b.Group(shrunk, g.sortOfResult())
}

func (p Program) hasMapper() bool {
	return p.Settings.Builtin+p.Settings.Binary == "" && p.Settings.Mapper+strings.Join(p.Settings.InputMappers, "") != ""
}

// mapThenSort runs a program's mappers in one step, and the rest of it in the next.
func (b *Builder) mapThenSort(r Result, p Program) (Result, error) {
	all := p.Settings
	mapped, err := b.Run(r, Program{
		Name: p.Name, Shape: &model.StepShape{MapOnly: true},
		Settings: &model.Step{Mapper: all.Mapper, InputMappers: all.InputMappers, Env: all.Env, OkExits: all.OkExits},
	})
	if err != nil {
		return r, err
	}
	rest := proto.CloneOf(all)
	rest.Mapper, rest.InputMappers = "", nil
	if rest.Combiner+rest.Reducer == "" {
		rest.OkExits = nil
	}
	p.Name, p.Settings = "sort", rest
	return b.Run(mapped, p)
}
