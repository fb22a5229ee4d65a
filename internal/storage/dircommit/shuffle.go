package dircommit

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A shuffleStore keeps map output in the job's directory. The commit never looks at it.
type shuffleStore struct{ job *jobDir }

func (j *jobDir) Shuffle() storage.ShuffleStore { return shuffleStore{j} }

func (s shuffleStore) path(claim *model.Claim) string {
	return filepath.Join(s.job.inDir(storage.ShuffleName), storage.AttemptFileName(claim))
}

func (s shuffleStore) Create(_ context.Context, claim *model.Claim) (storage.Sink, error) {
	file, err := s.job.disk.create(s.path(claim), s.job.privateFileMode())
	return storage.SinkOf(file, s.job.classify(err))
}

func (s shuffleStore) Open(_ context.Context, claim *model.Claim) (storage.Source, error) {
	file, err := s.job.disk.open(s.path(claim))
	if errors.Is(err, fs.ErrNotExist) && s.job.checkOwner() == nil {
		return nil, storage.LostOutputError(claim, err)
	}
	return storage.SourceOf(file, s.job.classify(err))
}

func (s shuffleStore) Discard(claim *model.Claim) { _ = s.job.disk.removeAll(s.path(claim)) }
