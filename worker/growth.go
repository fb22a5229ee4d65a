package worker

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A task reads a file that may grow up to its planned size. If no line ending comes there, the last record counts, as that
// of a finished file must, until the file grows and so shows that it was half written. From then on every attempt leaves
// it out. Whatever has read it by then is done again: an attempt in flight at its end, and a winner before the seal.

// forTask returns a file of the plan as a task with these pieces of it is told of it.
func (a *attempt) forTask(ctx context.Context, file *model.File, index int32, pieces []*model.Piece) *model.File {
	if !file.MayGrow() {
		return file
	}
	told := proto.CloneOf(file)
	told.Grown = a.hasGrown(ctx, file)
	// Besides a piece, a reader needs the header, and up to a record on either side. If each task checked all of a large
	// log, they would read it as many times as it has pieces.
	reach := file.Size
	if limit := a.spec.MaxRecord; limit > 0 && limit < reach {
		reach = limit + int64(len("\r\n"))
	}
	clear(told.ChunkDigests[1:])
	for _, piece := range pieces {
		if piece.File == index {
			from := max(piece.Offset-reach, 0) / model.ChunkSize
			to := (min(piece.Offset+piece.Length+reach, file.Size)-1)/model.ChunkSize + 1
			copy(told.ChunkDigests[from:to], file.ChunkDigests[from:to])
		}
	}
	return told
}

// hasGrown is false for a file that cannot be opened. That is the concern only of an attempt that has to read it.
func (a *attempt) hasGrown(ctx context.Context, file *model.File) bool {
	if !file.MayGrow() {
		return false
	}
	a.stall.noteProgress()
	source, err := a.storage.Open(ctx, file)
	if err != nil {
		return false
	}
	defer source.Close()
	return source.Size() > file.Size
}

// halfWritten returns a file whose last record a result has taken for whole, and that has grown since, or nil.
func (a *attempt) halfWritten(ctx context.Context, result *model.Result, files []*model.File, pieces []*model.Piece) *model.File {
	for _, i := range result.GetUnfinishedIn() {
		if within(i, pieces) && within(pieces[i].File, files) && a.hasGrown(ctx, files[pieces[i].File]) {
			return files[pieces[i].File]
		}
	}
	return nil
}

// checkLastRecords has an attempt run again, uncounted, if it may have read half a record. A child that has failed does not
// say whether it did. This happens at most once for each file, since the next attempt knows from its start.
func (f *attemptFiles) checkLastRecords(result *model.Result, childErr error) error {
	file := f.halfWritten(f.ctx, result, f.files, f.pieces)
	for i := 0; childErr != nil && file == nil && i < len(f.files); i++ {
		if f.opened[i] && !f.files[i].Grown && f.hasGrown(f.ctx, f.files[i]) {
			file = f.files[i]
		}
	}
	if file == nil {
		return nil
	}
	return model.Problemf(model.Problem_CLASS_ABANDONED, "%s has begun to grow, so its last line may have been half written", file.Path)
}

// checkWinnersLastRecords reports a winner that has read half a record as lost, so that it runs again.
func (a *attempt) checkWinnersLastRecords(ctx context.Context) error {
	var problem *model.Problem
	for _, winner := range slices.Concat(a.allWinners...) {
		if len(winner.Result.GetUnfinishedIn()) == 0 {
			continue
		}
		plan, err := loadMessage(ctx, &a.job.plans, a.storage, a.spec.Plan)
		if err != nil {
			return err
		}
		file := a.halfWritten(ctx, winner.Result, plan.Files, a.spec.SplitOf(winner.Claim.TaskID(), plan).GetPieces())
		switch {
		case file == nil:
		case problem == nil:
			problem = model.Problemf(model.Problem_CLASS_INPUT_LOST, "%s has grown, so %s has read a line that was half written",
				file.Path, a.spec.TaskName(winner.Claim.Stage, winner.Claim.Task))
			problem.LostSource = winner.Claim
		default:
			problem.AddLostSource(winner.Claim) // The next check names any that there is no room for.
		}
	}
	if problem == nil {
		return nil
	}
	return problem
}
