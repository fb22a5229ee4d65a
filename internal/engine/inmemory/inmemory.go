// Package inmemory runs every task of a job in turn, in this process, on files held in memory. It stands in for
// the scheduler and the worker in mrtest and other tests, and tries each task once.
package inmemory

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Config is a program with its input and settings. A size of zero means 64 MiB.
type Config struct {
	Program child.Program
	// Step.Reducers of 0 leaves the choice to the program, or else means 1.
	Step    *model.Step
	MapOnly bool
	// Input holds each file's content by name. Files are read in the order of their names.
	Input                        map[string]string
	SplitSize, Memory, MaxRecord int64
	Reading                      *model.Reading
	HeaderLines                  int64
	NoSplit                      bool
	// Directory serves as every task's private directory, and for spills.
	Directory string
	// OutputDir, if set, gets the files that the tasks publish.
	OutputDir string
}

const defaultSize = 64 << 20

// Run returns the outputs of each stage's tasks. Those of the last stage are the parts.
func (j Config) Run(ctx context.Context) (stages [][]Output, err error) {
	description, err := j.Program.Describe(j.Step)
	if err != nil {
		return nil, err
	}
	steps := description.Expand(j.Step)
	for i, step := range steps {
		shape := description.Steps[i]
		step.TotalOrder = shape.TotalOrder
		if j.MapOnly && i == len(steps)-1 || shape.MapOnly && step.Reducers == 0 {
			step.Reducers = 0
		} else {
			step.Reducers = cmp.Or(step.Reducers, shape.Reducers, 1)
		}
	}
	spec := &model.Spec{
		Steps: steps, Output: "memory", Reading: j.Reading,
		Memory: cmp.Or(j.Memory, defaultSize), MaxRecord: cmp.Or(j.MaxRecord, defaultSize),
	}
	plan, err := j.plan(spec)
	if err != nil {
		return nil, err
	}
	spec.Stages = model.LayOut(steps, len(plan.Splits), cmp.Or(j.SplitSize, defaultSize))
	program := func(*model.Step) child.Program { return j.Program }
	return Job{Spec: spec, Plan: plan, Input: j.Input, Program: program, Directory: j.Directory, OutputDir: j.OutputDir}.Run(ctx)
}

// plan divides the input as the planner of `sheaf run` does.
func (j Config) plan(spec *model.Spec) (*model.Plan, error) {
	var files []*model.File
	for _, name := range slices.Sorted(maps.Keys(j.Input)) {
		files = append(files, &model.File{Path: name, Size: int64(len(j.Input[name])), HeaderLines: j.HeaderLines})
	}
	splits, err := split.Splitter{
		Files: files, Format: format.For(spec, nil), Open: Files(j.Input).Opener,
		Size: cmp.Or(j.SplitSize, defaultSize), NoSplit: j.NoSplit, SplitCSV: j.SplitSize != 0,
	}.Splits(math.MaxInt32)
	return &model.Plan{Files: files, Splits: splits}, err
}
