package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// commit runs an attempt at the commit task. That publishes the winners' files or, before the seal, only checks them.
// It gives result the digest of an output that has a _manifest.json, by which a later run can tell that it is still there.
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
	if !manifest.Plain() {
		result.Digest = storage.DigestOf(manifest.Files())
	}
	err = a.storage.Committer.Publish(ctx, a.claim.Attempt, manifest)
	if err == nil && a.spec.Incremental {
		err = a.writeIndex(ctx, manifest, known)
	}
	result.KeptNothing = errors.Is(err, storage.ErrNotKept)
	return storage.Ignore(err, storage.ErrNotKept)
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
