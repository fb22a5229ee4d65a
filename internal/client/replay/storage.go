package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// replayStorage is a job's storage during a replay. It reads the job's own files, and whatever the attempt writes goes to output.
type replayStorage struct {
	stored storage.Backend
	// blobs holds the code that is used in place of the job's, by digest.
	blobs  map[string]storage.Blob
	output io.Writer
	// The attempt's other files are dropped, unless keepFiles is set. They are then moved to filesDir.
	keepFiles bool
	filesDir  string
}

func openStorage(ctx context.Context, spec *model.Spec, job *client.Handle) (*replayStorage, error) {
	backend, err := outputs.Attach(ctx, spec, job.ID)
	if err != nil {
		return nil, err
	}
	// The plan is deleted with the rest of the job's files, so reading it shows whether they are still there.
	plan, err := backend.OpenBlob(ctx, spec.Plan)
	if err == nil {
		_, err = io.Copy(io.Discard, plan)
		plan.Close()
	}
	if err != nil && job.Latest.GetState() == model.State_STATE_SUCCEEDED {
		err = fmt.Errorf("job %s succeeded, and its plan, code and map output were then deleted; "+
			"to try its code again, run its command with --sample", job.ID)
	}
	return &replayStorage{stored: backend, blobs: map[string]storage.Blob{}}, err
}

// unavailable reclassifies a file that has changed or gone since the job ran, so that it is not taken for the task's failure.
func unavailable(err error) error {
	if changed, ok := errors.AsType[*storage.ChangedError](err); ok {
		return model.Problemf(model.Problem_CLASS_UNFIT, "%s", changed.Describe("since the job began"))
	}
	if model.AsProblem(err, model.Problem_CLASS_UNFIT).GetClass() == model.Problem_CLASS_PERMANENT {
		return model.Problemf(model.Problem_CLASS_UNFIT, "%s", err)
	}
	return err
}

func (f *replayStorage) Open(ctx context.Context, file *model.File) (storage.Source, error) {
	source, err := f.stored.Open(ctx, file)
	return source, unavailable(err)
}

func (f *replayStorage) Unchanged(ctx context.Context, file *model.File) error {
	return unavailable(f.stored.Unchanged(ctx, file))
}

func (f *replayStorage) OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	if blob, ok := f.blobs[digest]; ok {
		return blob.Open()
	}
	content, err := f.stored.OpenBlob(ctx, digest)
	return content, unavailable(err)
}

type replayShuffle struct{ files *replayStorage }

func (s replayShuffle) Open(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	source, err := s.files.stored.Shuffle.Open(ctx, claim)
	return source, unavailable(err)
}

func (s replayShuffle) Create(context.Context, *model.Claim) (storage.Sink, error) {
	return &sink{to: s.files.output}, nil
}

func (replayShuffle) Discard(*model.Claim) {}

type replayCommitter struct {
	// Committer is nil, since a commit or a clean-up is never replayed.
	storage.Committer
	files *replayStorage
}

func (c replayCommitter) Stage(context.Context, storage.StagedFile) (storage.Sink, error) {
	return &sink{to: c.files.output}, nil
}

func (c replayCommitter) StageFiles(_ context.Context, _ *model.Claim, dir string, _ storage.FileList) (err error) {
	if !c.files.keepFiles {
		return nil
	}
	if c.files.filesDir, err = os.MkdirTemp("", "sheaf-replay-files-"); err != nil {
		return err
	}
	return syscall.Rename(dir, c.files.filesDir) // It replaces an empty directory, which os.Rename will not.
}

func (replayCommitter) Discard(storage.StagedFile) {}
func (replayCommitter) DiscardFiles(*model.Claim)  {}

// A sink passes on what the attempt would have stored.
type sink struct {
	to   io.Writer
	size int64
}

func (s *sink) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	return s.to.Write(p)
}

func (s *sink) Stream() io.Writer      { return s }
func (s *sink) Finish() (int64, error) { return s.size, nil }
func (*sink) Close() error             { return nil }
