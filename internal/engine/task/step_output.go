package task

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A stage's tasks keep a sample of about stageSample between them.
const stageSample, minTaskSample = 1 << 20, 4 << 10

// endStep writes the lines that a step's last stage produces: as a part, or else for the next step.
func (a *Attempt) endStep(produce func(*Output) error) (*model.Result, error) {
	stage := a.Stage()
	if stage.StepOutput == nil {
		return a.writePart(produce)
	}
	var summary shuffle.Summary
	err := a.write(func(file *outputFile) (err error) {
		sample := max(stageSample/int(stage.Tasks), minTaskSample)
		lines := shuffle.NewStepOutputWriter(file, int(stage.StepOutput.Pieces), stage.StepOutput.PieceSize, sample)
		if err = a.writeLines(format.NewLineWriter(timedWriter{lines, stopwatch.Shuffle}), produce); err == nil {
			summary, err = lines.Finish()
		}
		return err
	})
	return &model.Result{Size: summary.Size, Digest: summary.Digest}, err
}

// mapStepOutput maps what the step before has left for this task: one piece or, for a sample task, every file's sample.
func (a *Attempt) mapStepOutput(out *Output) error {
	spec, claim := a.task.Spec, a.task.Claim
	inputs := spec.InputsOf(claim.Stage, claim.Task)
	// A sample task's bounds, if this task reads any, are one file that comes first.
	input := inputs[len(inputs)-1]
	first := int32(len(inputs) - 1)
	sampling := a.Stage().Kind == model.Stage_KIND_SAMPLE
	each := func(use func(name string, lines *shuffle.StepOutputReader) error) error {
		for task := input.From; task < input.To && !a.selected.Done() || task == input.From; task++ {
			name := spec.TaskName(input.Stage, task)
			if !sampling && spec.Stages[input.Stage].StepOutput.Pieces > 1 {
				name += fmt.Sprintf("#%d", input.Partition)
			}
			a.currentInput = fmt.Sprintf("the output of step %d, %s", a.Stage().Step, name)
			if err := a.readStepOutput(first+task-input.From, func(lines *shuffle.StepOutputReader) error { return use(name, lines) }); err != nil {
				return err
			}
		}
		return nil
	}
	// A large file's sample is sparser than a small one's, so all are made as sparse as the sparsest.
	halvings := 0
	if sampling {
		err := each(func(_ string, lines *shuffle.StepOutputReader) error {
			own, err := lines.CountHalvings()
			halvings = max(halvings, own)
			return err
		})
		if err != nil {
			return err
		}
	}
	return each(func(name string, lines *shuffle.StepOutputReader) error {
		lines.Halvings = halvings
		reader, err := format.OpenStepOutput(spec, lines, name, input.Partition == 0)
		if err != nil {
			return err
		}
		defer reader.Close()
		return out.Or(a.runMap(&Piece{Path: name, a: a, reader: reader}, out))
	})
}

// readStepOutput passes over an empty piece, as a job does over an empty file.
func (a *Attempt) readStepOutput(index int32, use func(*shuffle.StepOutputReader) error) error {
	from, length, err := a.host.Open(&model.Open{What: model.Open_WHAT_SEGMENT, Index: index})
	if err != nil {
		return err
	}
	defer from.Close()
	if length == 0 {
		return nil
	}
	a.meter.total.Add(length)
	return use(shuffle.NewStepOutputReader(segment{from, a}, length, int(index)))
}
