// Package graph builds the steps of a job's spec from general operations: read an input, select and cast columns, run a
// program, unite, group, join and write. It tracks whether each result is lines or rows, and what is known of its columns. With
// that it refuses what cannot work, and adds a step that learns the columns wherever they are needed and not known.
//
// Start at Builder. The package does no I/O: its caller inspects the files, and cuts them into splits.
package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Builder makes a job's steps. Each operation takes Results and returns one, and Write ends the job. A step that no
// written result depends on is left out, and one that several depend on runs once.
// The zero Builder is ready to use.
type Builder struct {
	// InputBytes is the size of all the input. It stands in for what any step reads when its reducers are chosen.
	InputBytes int64
	// Incremental spends a step where that lets the next run reuse more: see incremental.go.
	Incremental bool
	// Origin is copied to each new step, so that the caller can tell which of its own it came from.
	Origin int

	warnings []string
	// sampled is the input from which the plan's one sample is taken.
	sampled *Input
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
	from []Result
	// first is what the step reads first, even if that takes several sources.
	first       Result
	columnsFrom *Step
	// keyed is the step of Lookup.
	keyed  *Step
	result columns
	// inputBytes is the size of the inputs that its rows come from, and mayGrow says that the rows may be far more.
	inputBytes int64
	mayGrow    bool
	// passesRows says that each row of the result is one that the step has read.
	passesRows bool
	// lacksFormats says that the step's program can neither read nor write a table.
	lacksFormats bool
	// partitionBy is for Output.PartitionBy.
	partitionBy []string
	// keepsTypes says that the step runs a Program that KeepsTypes, or comes after one. former is then for Describing.Former.
	keepsTypes bool
	former     []*model.Column
}

// A Graph is a finished job.
type Graph struct {
	// Steps are in an order in which they can run.
	Steps []*Step
	// Outputs are as Write was given them, but with the results that are written, and with their Writings complete.
	Outputs []Output
	// Writing is for Spec.Writing.
	Writing *model.Writing
	// Warnings are of what the user may not have meant.
	Warnings []string
}

func (b *Builder) newStep(name string) *Step {
	return &Step{Step: &model.Step{}, Name: name, Origin: b.Origin}
}

// warnf adds to the graph's warnings.
func (b *Builder) warnf(format string, args ...any) {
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

// inOrder lists the steps, which may be nil, each after all that it depends on.
func inOrder(ends []*Step) (steps []*Step) {
	listed := map[*Step]bool{nil: true}
	var visit func(*Step)
	visit = func(s *Step) {
		if listed[s] {
			return
		}
		listed[s] = true
		for _, r := range s.from {
			visit(r.step)
		}
		visit(s.keyed)
		visit(s.columnsFrom)
		steps = append(steps, s)
	}
	for _, s := range ends {
		visit(s)
	}
	return steps
}

// number orders the steps that the writers depend on, and has them refer to each other by their places. Those that
// compute keep the user's order, and those that Write has added come last. A fix keeps only stages that stay in their
// places, so a change to how one result is written should move no other.
func (g *Graph) number(writers, computing []*Step) {
	all := inOrder(writers)
	first := slices.DeleteFunc(slices.Clone(computing), func(s *Step) bool { return !slices.Contains(all, s) })
	slices.SortStableFunc(first, func(a, b *Step) int { return cmp.Compare(a.Origin, b.Origin) })
	g.Steps = inOrder(slices.Concat(first, writers))
	numbers := map[*Step]int32{}
	for i, s := range g.Steps {
		numbers[s] = int32(i + 1)
		for k, r := range s.from {
			s.Sources[k].Step = numbers[r.step]
		}
		s.ColumnsFrom = numbers[s.columnsFrom]
		if s.keyed != nil {
			s.Lookup.Step = numbers[s.keyed]
		}
	}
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
		readsLinesBefore := len(s.Sources) == 1 && s.Sources[0].Rows == nil && !s.Sources[0].Whole && !s.Sources[0].FilePaths && int(s.Sources[0].Step) == i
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

// AddsSource reports whether any step gives an input's rows a source column.
func (g *Graph) AddsSource(in *Input) bool {
	for _, s := range g.Steps {
		for i, source := range s.Sources {
			for reading := source.Rows; reading != nil; reading = reading.Then {
				if reading.SourceColumn != "" && s.from[i].input == in {
					return true
				}
			}
		}
	}
	return false
}
