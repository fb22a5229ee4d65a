package graph

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

// partition adds the step that sorts rows into directories. It takes the place of one that only copies them.
func (b *Builder) partition(r Result, by []Name, shared bool) (Result, error) {
	if r.asStored() && !shared && r.step.passesRows && r.step.Reducers == 0 {
		r = r.step.first
	}
	r = r.clone()
	s := b.newStep("partition")
	var inPath columns
	for _, name := range by {
		c, err := b.use(&r, name)
		if err != nil {
			return r, err
		}
		if inPath.index(c.name) >= 0 {
			return r, fmt.Errorf("%s names the column %q twice", name.Flag, c.name)
		}
		if err := format.CheckPartitionColumn(c.name, c.typ); err != nil {
			return r, fmt.Errorf("%s: %w", name.Flag, err)
		}
		inPath.addNew(c)
	}
	s.partitionBy = inPath.Names()
	if r.complete {
		if _, err := format.WithoutPartitionColumns(r.Schema(), s.partitionBy); err != nil {
			return r, err
		}
	}
	s.read(r)
	s.passesRows = true
	return s.yieldsRows(r.passedOn()), b.chooseReducers(s, nil, nil)
}
