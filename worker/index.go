package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// checkStayingFiles refuses a job if a file that it means to leave in the output has changed since the client looked.
// Once the job is sealed, the task that makes the file could not run again.
func (a *attempt) checkStayingFiles(ctx context.Context, known model.Known) error {
	if !a.spec.Incremental {
		return nil
	}
	published, err := a.storage.Keeper.Published(ctx)
	if err != nil {
		return err
	}
	for _, winner := range slices.Concat(a.allWinners...) {
		if !winner.Result.GetOrigin().GetPublished() {
			continue
		}
		a.stall.noteProgress()
		if err := a.checkRestaged(ctx, winner); err != nil {
			return err
		}
		task := known.Of(winner.Result)
		if task == nil || !storage.Restamp(ctx, published, staying(winner, task)) {
			return storage.Permanent("a file of %s that %s had made was changed or removed while the job ran: run the command again",
				a.spec.Output, a.spec.TaskName(winner.Claim.Stage, winner.Claim.Task))
		}
	}
	return nil
}

// checkRestaged reports a winner as lost if the part that it has staged again is spoiled. That may be a hard link, and
// so changes with the published file.
func (a *attempt) checkRestaged(ctx context.Context, winner *model.Outcome) error {
	if !winner.Result.Origin.PartRestaged {
		return nil
	}
	err := a.storage.Keeper.StillStaged(ctx, winner.Claim, new(storage.PartFor(a.spec, winner.Claim, winner.Result)), nil)
	if problem, _ := errors.AsType[*model.Problem](err); problem.GetClass() != model.Problem_CLASS_PERMANENT && !errors.Is(err, fs.ErrNotExist) {
		return storage.Unfit(err)
	}
	lost := model.Problemf(model.Problem_CLASS_INPUT_LOST, "the part that %s had reused was changed while the job ran",
		a.spec.TaskName(winner.Claim.Stage, winner.Claim.Task))
	lost.LostSource = winner.Claim
	return lost
}

// staying returns a copy of the task that a winner has reused, without a part that the winner has staged again.
func staying(winner *model.Outcome, task *model.KnownTask) *model.KnownTask {
	rest := &model.KnownTask{Result: task.Result, Files: task.Files, FilesStamp: task.FilesStamp}
	if winner.PartMaker() == nil {
		rest.Part, rest.PartStamp = task.Part, task.PartStamp
	}
	return rest
}

// writeIndex leaves the winners' results with the output that has just been published, for the next run.
func (a *attempt) writeIndex(ctx context.Context, manifest storage.Manifest, known *knownResults) error {
	published, err := a.storage.Keeper.Published(ctx)
	if err != nil {
		return err
	}
	parts := map[model.TaskID]storage.ManifestEntry{}
	for _, part := range manifest.Parts {
		parts[part.Task] = part
	}
	lists := map[model.TaskID]storage.StagedList{}
	for _, list := range manifest.Lists {
		lists[list.Task] = list
	}
	index := &model.Index{Format: model.IndexFormat, Job: a.claim.Job, Recipe: known.recipe}
	for _, winner := range slices.Concat(a.allWinners...) {
		a.stall.noteProgress()
		part, list := parts[winner.Claim.TaskID()], lists[winner.Claim.TaskID()]
		task := &model.KnownTask{Result: winner.ForReuse(), Part: part.Name, Files: list.Files.Encoded()}
		task.Result.Origin.Published = true
		// What has stayed keeps the stamp with which it was checked, so that a change since then shows.
		before := known.tasks.Of(winner.Result)
		task.PartStamp, task.FilesStamp = before.GetPartStamp(), before.GetFilesStamp()
		if part.Name != "" && !part.Stays {
			task.PartStamp, _ = storage.StampOf(published, slices.Values([]storage.ListedFile{storage.PartIn(task)}))
		}
		if !list.Stays {
			task.FilesStamp, _ = storage.StampOf(published, list.Files.All())
		}
		index.Tasks = append(index.Tasks, task)
	}
	return a.storage.Keeper.WriteIndex(ctx, index)
}
