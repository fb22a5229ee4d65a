package task

import (
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// endStep writes what a step's last stage produces: as a part, or else for later steps.
func (a *Attempt) endStep(produce func(*Output) error) (*model.Result, error) {
	spec, stage := a.task.Spec, a.Stage()
	if stage.StepOutput == nil {
		return a.writePart(produce)
	}
	var summary shuffle.Summary
	err := a.write(func(file *outputFile) (err error) {
		layout := stage.StepOutput
		lines := shuffle.NewStepOutputWriter(file, int(layout.Pieces), layout.PieceSize, int(layout.SampleSize), spec.CompressShuffle)
		to := format.NewLineWriter(timedWriter{lines, stopwatch.Shuffle})
		if a.Step().WritesRows {
			err = a.writeRows(format.NewStepRowWriter(to, a.Step()), produce)
		} else {
			err = a.writeLines(to, produce)
		}
		if err == nil {
			summary, err = lines.Finish()
		}
		return err
	})
	return &model.Result{Size: summary.Size, Digest: summary.Digest}, err
}

// mapStepOutput maps what an earlier step has left for this task: one piece or, for a sample task, every file's sample.
func (a *Attempt) mapStepOutput(out *Output) error {
	spec, claim := a.task.Spec, a.task.Claim
	input, first := spec.DataOf(claim.Stage, claim.Task)
	sampling := a.Stage().Kind == model.Stage_KIND_SAMPLE
	writer, piece := spec.Stages[input.Stage], ""
	if !sampling && !a.source().Whole && writer.StepOutput.Pieces > 1 {
		piece = fmt.Sprintf("#%d", input.Partition)
	}
	each := func(use func(name string, lines *shuffle.StepOutputReader) error) error {
		for task := input.From; task < input.To && !a.selected.Done() || task == input.From; task++ {
			index := first + task - input.From
			name := nameByID(writer, a.task.WriterIds[index]) + piece
			a.meter.setInput(fmt.Sprintf("the output of step %d, %s%s", a.source().Step, spec.TaskName(input.Stage, task), piece))
			if err := a.readStepOutput(index, func(lines *shuffle.StepOutputReader) error { return use(name, lines) }); err != nil {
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
		reader, err := a.openStepOutput(lines, name, input.Partition == 0 || a.source().Whole)
		if err != nil {
			return err
		}
		defer reader.Close()
		return out.Or(a.runMap(&Piece{Path: name, a: a, reader: reader}, out))
	})
}

func (a *Attempt) openStepOutput(stream io.Reader, name string, atStart bool) (format.Reader, error) {
	if wanted := a.wantedRows(); wanted != nil {
		return format.OpenStepRows(a.task.Spec.Steps[a.source().Step-1], a.source().Result, wanted, stream, name), nil
	}
	return format.OpenStepOutput(a.task.Spec, stream, name, atStart)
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
