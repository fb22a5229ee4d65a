// Package inmemory runs every task of a job in turn, in this process, on files held in memory. It stands in for
// the scheduler and the worker in mrtest and other tests, and tries each task once.
package inmemory

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Files holds each file's content by its path.
type Files map[string]string

// Opener reads one of the files.
func (f Files) Opener(file *model.File) format.Opener {
	return func(offset, _ int64) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(f[file.Path][offset:])), nil
	}
}

// A Job is planned, and ready to run. It is not incremental, so the id of each task is its place.
type Job struct {
	Spec *model.Spec
	// Plan needs no sample: a sample task reads all of its source.
	Plan    *model.Plan
	Input   Files
	Program func(*model.Step) child.Program
	// Directory serves as every task's private directory, and for spills.
	Directory string
	// OutputDir, if set, gets the files that the tasks publish.
	OutputDir string
}

// An Output is the file that one task wrote.
type Output struct {
	Data   []byte
	Result *model.Result
}

// Run returns the outputs of each stage's tasks. Those of the last stage are the parts.
func (j Job) Run(ctx context.Context) (stages [][]Output, err error) {
	for index, stage := range j.Spec.Stages {
		if err := j.checkResults(stage, stages); err != nil || !stage.Kind.RunsCode() {
			return stages, err
		}
		outputs := make([]Output, stage.Tasks)
		for n := range stage.Tasks {
			if outputs[n], err = j.runTask(ctx, stages, int32(index), n); err != nil {
				return stages, err
			}
		}
		stages = append(stages, outputs)
	}
	return stages, nil
}

func (j Job) checkResults(reader *model.Stage, stages [][]Output) error {
	winners := make([][]*model.Outcome, len(stages))
	for i, outputs := range stages {
		for _, output := range outputs {
			winners[i] = append(winners[i], &model.Outcome{Result: output.Result})
		}
	}
	if reader.Kind == model.Stage_KIND_COMMIT {
		return j.Spec.CheckWinners(winners, func(func(string, model.TaskID) bool) {})
	}
	for _, read := range reader.Reads {
		if err := j.Spec.CheckResults(reader, j.Spec.Stages[read], winners[read]); err != nil {
			return err
		}
	}
	return nil
}

func (j Job) runTask(ctx context.Context, stages [][]Output, stage, n int32) (Output, error) {
	task := &model.Task{
		Claim: &model.Claim{Stage: stage, Task: n, Attempt: model.AttemptName(1, 1)},
		Id:    int64(n), Spec: j.Spec, Files: j.Plan.Files, Pieces: j.pieces(stage, n), Directory: j.Directory, Scratch: j.Directory,
	}
	if j.Spec.Stages[stage].Kind != model.Stage_KIND_SAMPLE {
		task.OutputDir = j.OutputDir
	}
	h := &host{input: j.Input, task: task}
	for _, feed := range j.Spec.InputsOf(stage, n) {
		for writer := feed.From; writer < feed.To; writer++ {
			if data := stages[feed.Stage][writer].Data; len(data) > 0 {
				h.sources = append(h.sources, source{data, int(feed.Partition)})
				task.WriterIds = append(task.WriterIds, int64(writer))
			}
		}
	}
	if j.Spec.Stages[stage].Kind == model.Stage_KIND_REDUCE {
		task.Segments, task.WriterIds = int32(len(h.sources)), nil
	}
	result, err := j.Program(j.Spec.Steps[j.Spec.Stages[stage].Step]).Run(ctx, task, h)
	return Output{h.written.Bytes(), result}, err
}

func (j Job) pieces(stage, task int32) (pieces []*model.Piece) {
	if !j.Spec.TaskReadsInput(stage, task) {
		return nil
	}
	source := j.Spec.SourceOf(stage, task)
	if j.Spec.Stages[stage].Kind == model.Stage_KIND_MAP {
		return j.Plan.Splits[source.Split()].Pieces
	}
	splits := j.Plan.Splits
	if len(j.Spec.Steps[j.Spec.Stages[stage].Step].Sources) > 0 {
		splits = splits[source.FirstSplit:][:source.Splits]
	}
	for _, split := range splits {
		pieces = append(pieces, split.Pieces...)
	}
	return pieces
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

func (h *host) Create(bool) (io.WriteCloser, error) { return &h.written, nil }
func (h *host) Report(*model.Progress)              {}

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
