package replay

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// files is a job's storage as a replay has it. The attempt's one file goes to output instead.
type files struct {
	storage.Backend
	// blobs holds the code that is used in place of the job's, by digest.
	blobs  map[string]storage.Blob
	output io.Writer
}

func openFiles(ctx context.Context, spec *model.Spec, job *client.Job) (*files, error) {
	backend, err := storage.Attach(ctx, spec, job.ID)
	if err != nil {
		return nil, err
	}
	plan, err := backend.OpenBlob(ctx, spec.Plan)
	if err == nil {
		_, err = io.Copy(io.Discard, plan)
		plan.Close()
	}
	if err != nil && job.Latest.GetState() == model.State_STATE_SUCCEEDED {
		err = fmt.Errorf("job %s succeeded, and its plan, code and map output were then deleted; "+
			"to try its code again, run its command with --sample", job.ID)
	}
	return &files{Backend: backend, blobs: map[string]storage.Blob{}}, err
}

// unavailable keeps a file that has changed or gone since from passing for a failure of the task.
func unavailable(err error) error {
	problem := model.AsProblem(err, model.Problem_CLASS_UNFIT)
	if problem.GetClass() != model.Problem_CLASS_PERMANENT {
		return err
	}
	return model.Problemf(model.Problem_CLASS_UNFIT, "%s",
		strings.Replace(problem.Message, "while the job ran", "since the job began", 1))
}

func (f *files) Open(ctx context.Context, file *model.File) (storage.Source, error) {
	source, err := f.Backend.Open(ctx, file)
	return source, unavailable(err)
}

func (f *files) Unchanged(ctx context.Context, file *model.File) error {
	return unavailable(f.Backend.Unchanged(ctx, file))
}

func (f *files) OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	if blob, ok := f.blobs[digest]; ok {
		return blob.Open()
	}
	content, err := f.Backend.OpenBlob(ctx, digest)
	return content, unavailable(err)
}

func (f *files) OpenStaged(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	source, err := f.Backend.OpenStaged(ctx, claim)
	return source, unavailable(err)
}

func (f *files) Stage(context.Context, *model.Claim, bool) (storage.Sink, error) {
	return &sink{to: f.output}, nil
}

func (*files) Discard(*model.Claim, bool) {}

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
