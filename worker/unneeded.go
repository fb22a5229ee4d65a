package worker

import (
	"context"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// deleteRetry is the pause before a deletion that failed may start again.
const deleteRetry = time.Second

// A deletion is how the deleting of some spent files ended.
type deletion struct {
	claims []*model.Claim
	ok     bool
}

// deleteUnneeded deletes files that a job of several steps has done with, and then tells the loop.
func (l *loop) deleteUnneeded(ctx context.Context, claims []*model.Claim) {
	byJob := map[string][]*model.Claim{}
	for _, claim := range claims {
		byJob[claim.Job] = append(byJob[claim.Job], claim)
	}
	for id, claims := range byJob {
		j := l.cacheFor(id)
		// Detached, since a storage that hangs must not keep the worker from stopping.
		detach(func() {
			err := j.deleteFiles(ctx, claims)
			if err != nil {
				l.Logger.Debug("cannot delete spent files yet", "job", id, "error", err)
				pause(ctx, deleteRetry)
			}
			select {
			case l.deletions <- deletion{claims, err == nil}:
			case <-l.stopped:
			}
		})
	}
}

func (j *jobCache) deleteFiles(ctx context.Context, claims []*model.Claim) error {
	r, err := j.specFor(ctx, claims[0])
	if err != nil {
		return err
	}
	backend, err := j.storageFor(ctx, r)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		backend.Shuffle.Discard(claim)
	}
	return nil
}
