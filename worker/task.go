package worker

import (
	"context"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// load finds the attempt's stage, the winners that it reads, and its storage.
func (a *attempt) load(ctx context.Context) error {
	r, err := a.job.specFor(ctx, a.claim)
	if err != nil {
		return err
	}
	if !within(a.claim.Stage, r.spec.Stages) {
		return malformed("stage", a.claim.Stage)
	}
	a.spec = r.spec
	a.stage = r.spec.Stages[a.claim.Stage]
	if a.stage.Kind != model.Stage_KIND_CLEANUP {
		if err := a.findSources(ctx); err != nil {
			return err
		}
	}
	// The stall time-out starts only now, since waiting for a coordinator is no stall.
	a.stall.timeout.Store(a.spec.Policy.GetStallTimeout())
	backend, err := a.job.storageFor(ctx, r)
	if err != nil {
		return err
	}
	a.storage = *backend
	return ctx.Err()
}

func (a *attempt) findSources(ctx context.Context) error {
	for _, read := range a.stage.Reads {
		if !within(read, a.spec.Stages) {
			return malformed("stage", read)
		}
	}
	if a.stage.Kind.RunsCode() && !within(a.stage.Step, a.spec.Steps) {
		return malformed("step", a.stage.Step)
	}
	a.inputs = a.spec.InputsOf(a.claim.Stage, a.claim.Task)
	a.winnersRead = map[int32][]*model.Outcome{}
	for _, input := range a.inputs {
		winners, err := a.job.winnersOf(ctx, a.spec, a.claim, input.Stage)
		if err != nil {
			return err
		}
		if !within(input.To-1, winners) {
			return malformed("task", input.To-1)
		}
		a.winnersRead[input.Stage] = winners
		a.sources = append(a.sources, winners[input.From:input.To]...)
	}
	return a.findAllWinners(ctx)
}

// identify returns the task's identity, and the plan if the task reads a split of it.
func (a *attempt) identify(ctx context.Context) (identity *model.TaskIdentity, plan *model.Plan, err error) {
	at := a.claim.TaskID()
	if a.spec.TaskReadsInput(at.Stage, at.Task) {
		if plan, err = loadMessage(ctx, &a.job.plans, a.storage, a.spec.Plan); err != nil {
			return nil, nil, err
		}
		split := a.spec.SplitOf(at, plan)
		if split == nil {
			return nil, nil, malformed("split for task", at.Task)
		}
		for _, piece := range split.Pieces {
			if !within(piece.File, plan.Files) {
				return nil, nil, malformed("file", piece.File)
			}
		}
	}
	return a.spec.Identify(at, plan, func(read model.TaskID) *model.Result {
		return a.winnersRead[read.Stage][read.Task].Result
	}), plan, nil
}

// task returns what a child must know about the attempt. It lists only the files that the attempt reads.
func (a *attempt) task(ctx context.Context, id int64, plan *model.Plan) *model.Task {
	task := &model.Task{Claim: a.claim, Id: id, Spec: a.spec, MemoryLimit: machine.BufferLimit(a.config.Offers, a.config.Slots, a.needs())}
	if a.stage.Kind == model.Stage_KIND_REDUCE {
		a.sources = slices.DeleteFunc(a.sources, func(w *model.Outcome) bool { return w.Result.GetSize() == 0 })
	} else {
		task.LookupDigest = a.lookupDigest()
		for _, winner := range a.sources {
			task.WriterIds = append(task.WriterIds, winner.Result.GetTaskId())
		}
	}
	if plan == nil {
		return task
	}
	// fileIndex maps an index of plan.Files to one of task.Files.
	fileIndex := map[int32]int32{}
	pieces := a.spec.SplitOf(a.claim.TaskID(), plan).Pieces
	for _, piece := range pieces {
		if _, listed := fileIndex[piece.File]; !listed {
			fileIndex[piece.File] = int32(len(task.Files))
			task.Files = append(task.Files, a.forTask(ctx, plan.Files[piece.File], piece.File, pieces))
		}
		task.Pieces = append(task.Pieces, &model.Piece{File: fileIndex[piece.File], Offset: piece.Offset, Length: piece.Length, Sampled: piece.Sampled})
	}
	return task
}

func within[T any](index int32, list []T) bool { return index >= 0 && int(index) < len(list) }

func malformed(what string, index int32) error {
	return model.Problemf(model.Problem_CLASS_PERMANENT, "the job is malformed: it has no %s %d", what, index)
}

// needs is nil for a task that has none.
func (a *attempt) needs() *model.Resources { return a.spec.NeedsOf(a.claim.Stage) }
