package plan

import (
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Columns is what the planner has found out about a job's tables, for --dry-run.
type Columns struct {
	Read []ReadColumns
	// Written is nil if the result is lines.
	Written      *model.Schema
	WrittenKnown format.Knowledge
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
