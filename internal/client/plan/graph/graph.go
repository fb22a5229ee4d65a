// Package graph builds the steps of a job's spec from general operations: read an input, select and cast columns, run a
// program, group, join and write. It tracks whether each result is lines or rows, and what is known of its columns. With
// that it refuses what cannot work, and adds a step that learns the columns wherever they are needed and not known.
//
// Start at Builder. The package does no I/O: its caller inspects the files, and cuts them into splits.
package graph

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Builder makes a job's steps. Each operation takes Results and returns one, and Write ends the job. A step that the
// written result does not depend on is left out. The zero Builder is ready to use.
type Builder struct {
	// InputBytes is the size of all the input. It stands in for what any step reads when its reducers are chosen.
	InputBytes int64
	// Origin is copied to each new step, so that the caller can tell which of its own it came from.
	Origin int

	warnings []string
}

// A Step is one of the spec's, with what the spec does not say of it.
type Step struct {
	*model.Step
	// Name is the program's, or says what the step is for, such as "join".
	Name   string
	Origin int
	// RunsProgram is false for a step that needs none of the user's code or files.
	RunsProgram bool

	// from has an entry for each of Sources.
	from        []Result
	columnsFrom *Step
	result      columns
	// passesRows says that each row of the result is one that the step has read.
	passesRows bool
	// lacksFormats says that the step's program can neither read nor write a table.
	lacksFormats bool
}

// A Graph is a finished job.
type Graph struct {
	// Steps are in an order in which they can run. The last writes the parts.
	Steps []*Step
	// Result is what is written.
	Result Result
	// Columns is for Writing.Columns.
	Columns *model.Schema
	// Warnings are of what the user may not have meant.
	Warnings []string
}

func (b *Builder) newStep(name string) *Step {
	return &Step{Step: &model.Step{}, Name: name, Origin: b.Origin}
}

// Warnf adds to the graph's warnings.
func (b *Builder) Warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(b.warnings, warning) {
		b.warnings = append(b.warnings, warning)
	}
}

// yieldsRows says that the step's result is rows with these columns, and returns it.
func (s *Step) yieldsRows(c columns) Result {
	s.WritesRows = true
	s.result = c
	return Result{step: s, rows: true, columns: c}
}

// number puts the last step after all that it depends on, and has the steps refer to each other by their places.
func number(last *Step) (steps []*Step) {
	numbers := map[*Step]int32{}
	var visit func(*Step) int32
	visit = func(s *Step) int32 {
		if s == nil || numbers[s] > 0 {
			return numbers[s]
		}
		for i, r := range s.from {
			s.Sources[i].Step = visit(r.step)
		}
		s.ColumnsFrom = visit(s.columnsFrom)
		steps = append(steps, s)
		numbers[s] = int32(len(steps))
		return numbers[s]
	}
	visit(last)
	return steps
}

// omitDefaultSources leaves out the sources that go without saying, so that a plain job on lines has none.
func omitDefaultSources(steps []*Step) {
	inputs := map[*Input]bool{}
	for _, s := range steps {
		for _, r := range s.from {
			if r.input != nil {
				inputs[r.input] = true
			}
		}
	}
	for i, s := range steps {
		readsLinesBefore := len(s.Sources) == 1 && s.Sources[0].Rows == nil && int(s.Sources[0].Step) == i
		if readsLinesBefore && (i > 0 || len(inputs) == 1) {
			s.Sources = nil
		}
	}
}

// Readers returns the steps that read an input.
func (g *Graph) Readers(in *Input) []*Step {
	return slices.DeleteFunc(slices.Clone(g.Steps), func(s *Step) bool {
		return !slices.ContainsFunc(s.from, func(r Result) bool { return r.input == in })
	})
}

// SetSplits tells the steps which of the plan's splits are an input's.
func (g *Graph) SetSplits(in *Input, first, count int) {
	for _, s := range g.Steps {
		for i, source := range s.Sources {
			if s.from[i].input == in {
				source.FirstSplit, source.Splits = int32(first), int32(count)
			}
		}
	}
}

// Used lists the columns that are read of an input. It is nil for all.
func (g *Graph) Used(in *Input) []string {
	used := &columns{}
	for _, s := range g.Steps {
		for _, r := range s.from {
			if r.input != in {
				continue
			}
			if !r.selected {
				return nil
			}
			used.addNew(r.list...)
		}
	}
	return used.Names()
}
