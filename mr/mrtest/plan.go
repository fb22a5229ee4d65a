package mrtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // Even a job on lines may be given Columns.
	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const defaultSize = 64 << 20

// jobBinary stands for the digest by which a step names the job's program.
const jobBinary = "mrtest"

// plan builds the job's steps as `sheaf run` does.
func (c Config) plan(program child.Program) (*inmemory.Job, error) {
	to := format.TableNamed(cmp.Or(c.Format, "csv"))
	if to == nil {
		return nil, fmt.Errorf("mrtest: the Format %q is none of %s", c.Format, strings.Join(format.TableNames(), ", "))
	}
	steps, err := c.parse(program)
	if err != nil {
		return nil, err
	}
	spec := &model.Spec{
		Output: "memory", Memory: cmp.Or(c.Memory, defaultSize), MaxRecord: defaultSize,
		Reading: &model.Reading{},
	}
	if c.Raw {
		spec.Reading = format.Raw()
	}
	spec.Reading.WholeFiles = c.WholeFiles
	input, splitter, err := c.inspect(spec, steps)
	if err != nil {
		return nil, err
	}
	splits, err := splitter.Splits(math.MaxInt32)
	if err != nil {
		return nil, err
	}
	builder := &graph.Builder{}
	outputs, err := steps.Build(builder, input, graph.Output{Format: to.Info()})
	if err != nil {
		return nil, err
	}
	built, err := builder.Write(outputs...)
	if err != nil {
		return nil, err
	}
	built.SetSplits(input, 0, len(splits))
	for _, step := range built.Steps {
		spec.Steps = append(spec.Steps, step.Step)
	}
	spec.Writing = built.Writing
	spec.Stages = model.LayOut(spec.Steps, len(splits), splitter.Size)
	programOf := func(step *model.Step) child.Program {
		if step.Binary == jobBinary {
			return program
		}
		return passOn{}
	}
	return &inmemory.Job{Spec: spec, Plan: &model.Plan{Files: splitter.Files, Splits: splits}, Input: c.Input, Program: programOf}, nil
}

// parse checks the flags against the program.
func (c Config) parse(program child.Program) (_ *chain.Chain, err error) {
	step := &chain.Step{
		Settings: &model.Step{
			Binary: jobBinary, Params: c.Params,
			Key: c.Key, ThenBy: c.ThenBy, Aggregate: c.Aggregate, Top: int64(c.Top), TotalOrder: c.TotalOrder,
		},
		Table: chain.TableFlags{Columns: c.Columns, Types: c.Types, OutputColumns: c.OutputColumns},
	}
	if c.MapOnly || c.Reducers > 0 {
		step.Reducers = &c.Reducers
	}
	if step.Program, err = program.Describe(chain.WithoutGrouping(step.Settings)); err != nil {
		return nil, err
	}
	steps, err := chain.Parse([]*chain.Step{step}, "", c.Format)
	if err == nil && step.GroupsLines() {
		step.Program, err = program.Describe(step.Settings)
	}
	return steps, err
}

// inspect finds the columns of the input if it is read as rows, and says how to cut it.
func (c Config) inspect(spec *model.Spec, steps *chain.Chain) (*graph.Input, *split.Splitter, error) {
	input := &graph.Input{Name: "the input", Rows: steps.RowsBecause != "", Named: steps.Named()}
	splitter := &split.Splitter{
		Format: format.For(spec, nil), Open: inmemory.Files(c.Input).Opener,
		Size: cmp.Or(c.SplitSize, defaultSize), NoSplit: c.NoSplit, SplitCSV: input.Rows || c.SplitSize != 0,
	}
	for _, name := range slices.Sorted(maps.Keys(c.Input)) {
		splitter.Files = append(splitter.Files, &model.File{Path: name, Size: int64(len(c.Input[name])), HeaderLines: int64(c.HeaderLines)})
	}
	if !input.Rows {
		return input, splitter, nil
	}
	if c.WholeFiles || c.Raw {
		return nil, nil, fmt.Errorf("mrtest: %s reads rows, which excludes WholeFiles and Raw", steps.RowsBecause)
	}
	tables := format.For(spec, &model.RowReading{AllColumns: true, Named: input.Named}).(format.Rows)
	splitter.Format = tables
	for _, file := range splitter.Files {
		_, found, err := tables.Inspect(splitter.Open(file), file)
		if err != nil {
			return nil, nil, err
		}
		if found.Known == format.NoColumns || len(found.Schema.GetColumns()) > 0 {
			input.Files = append(input.Files, graph.File{Path: file.Path, Inspection: found})
		}
	}
	return input, splitter, nil
}

// passOn is the program of the steps that the planner adds. They are all on rows, and the engine does their work.
type passOn struct{ child.Program }

func (passOn) Run(ctx context.Context, assigned *model.Task, host child.Host) (*model.Result, error) {
	return task.Run(ctx, assigned, host, func(*task.Attempt) (task.Work, error) {
		return task.Work{Map: func(in *task.Piece, out *task.Output) error { return in.Rows(out.EmitRow) }}, nil
	})
}
