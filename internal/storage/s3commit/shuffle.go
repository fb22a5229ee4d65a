package s3commit

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A shuffleStore keeps map output among the job's own files. The commit never looks at it.
type shuffleStore struct{ job jobOutput }

func (j jobOutput) Shuffle() storage.ShuffleStore { return shuffleStore{j} }

func (s shuffleStore) url(claim *model.Claim) string {
	return s.job.jobURL(s.job.id, storage.ShuffleName, storage.AttemptFileName(claim))
}

func (s shuffleStore) Create(ctx context.Context, claim *model.Claim) (storage.Sink, error) {
	return s.job.create(ctx, s.url(claim), s.job.client.Complete)
}

func (s shuffleStore) Open(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	return storage.OpenObject(ctx, s.job.client, s.url(claim), func() error {
		if err := s.job.Owned(ctx, s.job.id); err != nil {
			return err
		}
		return storage.LostOutputError(claim, fmt.Errorf("%s: %w", s.url(claim), fs.ErrNotExist))
	})
}

func (s shuffleStore) Discard(claim *model.Claim) {
	s.job.deleteOwn(context.Background(), s.url(claim))
}
