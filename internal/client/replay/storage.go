package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/blobcache"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// replayStorage is a job's storage during a replay. It reads the job's own files, and whatever the attempt writes goes to output.
type replayStorage struct {
	stored storage.Backend
	// deleted says why the job's own files are gone. It is "" while they should be there.
	deleted string
	// blobs holds the code that is used in place of the job's, by digest.
	blobs  map[string]storage.Blob
	output io.Writer
	// The attempt's other files are dropped, unless keepFiles is set. They are then moved to filesDir.
	keepFiles bool
	filesDir  string
}

func openStorage(ctx context.Context, spec *model.Spec, job *client.Handle) (*replayStorage, error) {
	f := &replayStorage{blobs: map[string]storage.Blob{}}
	switch {
	case job.Latest.GetState() == model.State_STATE_SUCCEEDED:
		f.deleted = fmt.Sprintf("job %s deleted its own files when it succeeded", job.ID)
	case client.LostOutput(ctx, job.Latest):
		f.deleted = fmt.Sprintf("the files of job %s are not in %s, which another job may have taken", job.ID, spec.Output)
	}
	if f.deleted != "" {
		spec.Policy.Upload = false // The copies are gone, but the originals may be here.
	}
	var err error
	f.stored, err = outputs.Attach(ctx, spec, job.ID)
	return f, err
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
	if file.Blob != "" && f.deleted != "" {
		return nil, f.gone("Its copy of the input, which came from a pipe, was among them")
	}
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
	if blob, found := blobcache.Find(digest); found {
		return blob.Open()
	}
	if f.deleted != "" {
		return nil, f.gone(fmt.Sprintf("Only the user who started it has a copy of its plan and code, for a week and up to %s. "+
			"--current uses the shipped files as they are now", humanize.IBytes(blobcache.MaxBytes)))
	}
	content, err := f.stored.OpenBlob(ctx, digest)
	return content, unavailable(err)
}

// gone is the error for a file that was deleted with the rest of the job's.
func (f *replayStorage) gone(detail string) error {
	return model.Problemf(model.Problem_CLASS_UNFIT, "%s. %s", f.deleted, detail)
}

type replayShuffle struct{ files *replayStorage }

func (s replayShuffle) Open(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	source, err := s.files.stored.Shuffle.Open(ctx, claim)
	if err != nil && s.files.deleted != "" {
		return nil, s.files.gone("This task reads one, which an earlier stage wrote. A task that reads the job's input can be replayed")
	}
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
