package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// commit runs an attempt at the commit task. That publishes the winners' files or, before the seal, only checks them.
// It leaves in result, or in the output's index, what a later run needs to tell that the files are still there.
func (a *attempt) commit(ctx context.Context, result *model.Result) error {
	known, err := a.knownResults(ctx)
	if err != nil {
		return err
	}
	manifest := storage.JobManifest(a.spec, a.sources)
	if manifest.Lists, err = storage.ReadLists(ctx, a.storage.Committer, slices.Concat(a.allWinners...), known.tasks); err != nil {
		return err
	}
	if a.claim.Check {
		if err := a.checkWinnersLastRecords(ctx); err != nil {
			return err
		}
		if err := a.check(manifest); err != nil {
			return err
		}
		return a.checkStayingFiles(ctx, known.tasks)
	}
	if err := a.storage.Committer.Publish(ctx, a.claim.Attempt, manifest); err != nil {
		return err
	}
	if !a.spec.Incremental {
		a.describeOutput(ctx, manifest, result)
		return nil
	}
	err = a.writeIndex(ctx, manifest, known)
	result.KeptNothing = errors.Is(err, storage.ErrNotKept)
	return storage.Ignore(err, storage.ErrNotKept)
}

// describeOutput is for --skip-if-done. Without a stamp, that reads the files.
func (a *attempt) describeOutput(ctx context.Context, manifest storage.Manifest, result *model.Result) {
	if !manifest.Plain() {
		result.Digest = storage.DigestOf(manifest.Files())
	}
	if a.storage.Keeper == nil {
		return
	}
	if published, err := a.storage.Keeper.Published(ctx); err == nil {
		result.OutputStamp, _ = storage.StampOf(published, manifest.Files())
	}
}

func (a *attempt) check(manifest storage.Manifest) error {
	return a.spec.CheckWinners(a.allWinners, func(yield func(string, model.TaskID) bool) {
		for file := range manifest.All() {
			a.stall.noteProgress()
			if !yield(file.Name, file.Task) {
				return
			}
		}
	})
}

// findAllWinners gives a check, or the commit of a job that is incremental or has files besides its parts, the winners
// of every stage. A plain job's commit is spared those of its maps.
func (a *attempt) findAllWinners(ctx context.Context) (err error) {
	if a.stage.Kind != model.Stage_KIND_COMMIT || !a.claim.Check && !a.claim.WithFiles && !a.spec.Incremental {
		return nil
	}
	a.allWinners = make([][]*model.Outcome, a.claim.Stage)
	for i := range a.claim.Stage {
		if a.allWinners[i], err = a.job.winnersOf(ctx, a.spec, a.claim, i); err != nil {
			return err
		}
	}
	return nil
}
