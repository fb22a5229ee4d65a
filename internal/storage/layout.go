package storage

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Layout tells readers which of an output's files belong together.
type Layout struct {
	// Results are those that have parts. Any other file was left by the user's code, or holds rejected records.
	Results []Result `json:"results,omitempty"`
	// OfFiles says that the files which the user's code has left are what the job was for, as in `sheaf each`.
	OfFiles bool `json:"of_files,omitempty"`
}

// A Result is one table, or one sequence of lines.
type Result struct {
	// Name is "" for the main result.
	Name        string   `json:"name"`
	PartitionBy []string `json:"partition_by,omitempty"`
}

// Holds reports whether a file of the output is one of the result's parts.
func (r Result) Holds(name string) bool {
	if prefix := model.ResultDirectory(r.Name, r.PartitionBy); prefix != "" {
		return strings.HasPrefix(name, prefix)
	}
	return LooksLikePart(name)
}

func (l Layout) plain() bool {
	return !slices.ContainsFunc(l.Results, func(r Result) bool { return r.Name != "" || len(r.PartitionBy) > 0 })
}
