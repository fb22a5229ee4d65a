package plan

import (
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Columns is what the planner has found out about a job's tables, for --dry-run.
type Columns struct {
	Read []ReadColumns
	// Written is nil if the last step's result is lines.
	Written       *model.Schema
	WrittenKnown  format.Knowledge
	WrittenFormat string
}

// ReadColumns describes the job's input, or a table that it joins with.
type ReadColumns struct {
	// Input is the path as the user gave it, and Format that of its first file.
	Input, Format string
	Schema        *model.Schema
	Known         format.Knowledge
	// Used lists the columns that are read. It is nil for all.
	Used []string
}

// columnsOf returns nil for a job that has no tables.
func columnsOf(g *graph.Graph, inputs []*input) *Columns {
	c := &Columns{}
	for _, in := range inputs {
		if !in.Rows {
			continue
		}
		all := graph.Read(in.Input)
		read := ReadColumns{Input: strings.Join(in.given, " "), Schema: all.Schema(), Known: all.Known(), Used: g.Used(in.Input)}
		if in.table != nil {
			read.Format = in.table.Info().Name
		}
		c.Read = append(c.Read, read)
	}
	if last := g.Outputs[len(g.Outputs)-1]; last.Result.Rows() {
		c.Written, c.WrittenKnown, c.WrittenFormat = last.Result.Schema(), last.Result.Known(), last.Writing.Format
	}
	if c.Read == nil && c.Written == nil {
		return nil
	}
	return c
}
