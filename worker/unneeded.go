package worker

import (
	"context"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// deleteRetry is the pause before a deletion that failed may start again.
const deleteRetry = time.Second

// A deletion tells the loop whether the files of some claims have been deleted.
type deletion struct {
	claims []*model.Claim
	ok     bool
}

// deleteUnneeded deletes, in the background, the files of winners that no stage will read again. The leader lists them
// in every reply until the worker reports them deleted, so a deletion that fails is started again.
func (l *loop) deleteUnneeded(ctx context.Context, claims []*model.Claim) {
	byJob := map[string][]*model.Claim{}
	for _, claim := range claims {
		byJob[claim.Job] = append(byJob[claim.Job], claim)
	}
	for id, claims := range byJob {
		j := l.cacheFor(id)
		// The loop does not wait for this, since a storage that hangs must not keep the worker from stopping.
		detach(func() {
			err := j.deleteFiles(ctx, claims)
			if err != nil {
				l.Logger.Debug("cannot delete unneeded files yet", "job", id, "error", err)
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
