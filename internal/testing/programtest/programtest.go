// Package programtest runs a program on lines held in memory, in the steps that the planner's graph builder makes of it.
// Start at Config.
package programtest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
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
	// Directory and OutputDir are as in inmemory.Job.
	Directory, OutputDir string
}

const defaultSize = 64 << 20

// Run returns the outputs of each stage's tasks. Those of the last stage are the parts.
func (c Config) Run(ctx context.Context) ([][]inmemory.Output, error) {
	built, err := c.build()
	if err != nil {
		return nil, err
	}
	spec := &model.Spec{
		Output: "memory", Reading: c.Reading, Writing: built.Writing,
		Memory: cmp.Or(c.Memory, defaultSize), MaxRecord: cmp.Or(c.MaxRecord, defaultSize),
	}
	for _, step := range built.Steps {
		spec.Steps = append(spec.Steps, step.Step)
	}
	splitter := split.Splitter{
		Format: format.For(spec, nil), Open: inmemory.Files(c.Input).Opener, Size: cmp.Or(c.SplitSize, defaultSize), SplitCSV: c.SplitSize != 0,
	}
	for _, name := range slices.Sorted(maps.Keys(c.Input)) {
		splitter.Files = append(splitter.Files, &model.File{Path: name, Size: int64(len(c.Input[name]))})
	}
	splits, err := splitter.Splits(math.MaxInt32)
	if err != nil {
		return nil, err
	}
	spec.Stages = model.LayOut(spec.Steps, len(splits), splitter.Size)
	return inmemory.Job{
		Spec: spec, Plan: &model.Plan{Files: splitter.Files, Splits: splits}, Input: c.Input,
		Program: func(*model.Step) child.Program { return c.Program }, Directory: c.Directory, OutputDir: c.OutputDir,
	}.Run(ctx)
}

func (c Config) build() (*graph.Graph, error) {
	description, err := c.Program.Describe(c.Step)
	if err != nil {
		return nil, err
	}
	b, result := &graph.Builder{}, graph.Read(&graph.Input{Name: "the input"})
	steps := description.Expand(c.Step)
	for i, settings := range steps {
		p := graph.Program{Name: description.Name, Settings: settings, Shape: description.Steps[i]}
		switch {
		case c.MapOnly && i == len(steps)-1:
			p.Reducers = new(0)
		case settings.Reducers > 0 || !p.Shape.MapOnly:
			p.Reducers = new(int(cmp.Or(settings.Reducers, p.Shape.Reducers, 1)))
		}
		if result, err = b.Run(result, p); err != nil {
			return nil, err
		}
	}
	return b.Write(graph.Output{Result: result})
}
