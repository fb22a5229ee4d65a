// Package inmemory runs every task of a job in turn, in this process, on files held in memory. It stands in for
// the scheduler and the worker in mrtest and other tests, and tries each task once.
package inmemory

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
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
}

// An Output is the file that one task wrote.
type Output struct {
	Data   []byte
	Result *model.Result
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
	for index, stage := range spec.Stages {
		if stage.Kind == model.Stage_KIND_COMMIT {
			break
		}
		outputs := make([]Output, stage.Tasks)
		for n := range stage.Tasks {
			task := &model.Task{
				Claim: &model.Claim{Stage: int32(index), Task: n, Attempt: model.AttemptName(1, 1)},
				Spec:  spec, Files: plan.Files, Directory: j.Directory, Scratch: j.Directory,
			}
			switch {
			case !stage.ReadsInput():
			case stage.Kind == model.Stage_KIND_SAMPLE:
				for _, all := range plan.Splits {
					task.Pieces = append(task.Pieces, all.Pieces...)
				}
			default:
				task.Pieces = plan.Splits[n].Pieces
			}
			if outputs[n], err = j.runTask(ctx, stages, task); err != nil {
				return stages, err
			}
		}
		stages = append(stages, outputs)
	}
	return stages, nil
}

// plan divides the input as the planner of `sheaf run` does.
func (j Config) plan(spec *model.Spec) (*model.Plan, error) {
	var files []*model.File
	for _, name := range slices.Sorted(maps.Keys(j.Input)) {
		files = append(files, &model.File{Path: name, Size: int64(len(j.Input[name])), HeaderLines: j.HeaderLines})
	}
	splits, err := split.Splitter{
		Files: files, Format: format.For(spec),
		ReadHead: func(file *model.File, n int64) ([]byte, error) {
			return []byte(j.Input[file.Path][:min(n, file.Size)]), nil
		},
		Size: cmp.Or(j.SplitSize, defaultSize), NoSplit: j.NoSplit, SplitCSV: j.SplitSize != 0,
	}.Splits(math.MaxInt32)
	return &model.Plan{Files: files, Splits: splits}, err
}

func (j Config) runTask(ctx context.Context, stages [][]Output, task *model.Task) (Output, error) {
	h := &host{input: j.Input, task: task}
	var winners []*model.Outcome
	for _, feed := range task.Spec.InputsOf(task.Claim.Stage, task.Claim.Task) {
		for _, output := range stages[feed.Stage][feed.From:feed.To] {
			winners = append(winners, &model.Outcome{Result: output.Result})
			if len(output.Data) > 0 {
				h.sources = append(h.sources, source{output.Data, int(feed.Partition)})
			}
		}
	}
	if task.Spec.Stages[task.Claim.Stage].Kind == model.Stage_KIND_REDUCE {
		if err := model.CheckFields(winners); err != nil {
			return Output{}, err
		}
	}
	task.Segments = int32(len(h.sources))
	result, err := j.Program.Run(ctx, task, h)
	return Output{h.written.Bytes(), result}, err
}

type host struct {
	input   map[string]string
	task    *model.Task
	sources []source
	written buffer
}

type source struct {
	file      []byte
	partition int
}

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

func (h *host) Create() (io.WriteCloser, error) { return &h.written, nil }
func (h *host) Report(*model.Progress)          {}

func (h *host) Open(request *model.Open) (io.ReadCloser, int64, error) {
	index := request.Index
	if request.What == model.Open_WHAT_FILE {
		rest := h.input[h.task.Files[index].Path][request.Offset:]
		return io.NopCloser(strings.NewReader(rest)), int64(len(rest)), nil
	}
	file := bytes.NewReader(h.sources[index].file)
	offset, length, err := shuffle.Locate(file, file.Size(), h.sources[index].partition)
	return io.NopCloser(io.NewSectionReader(file, offset, length)), length, err
}
