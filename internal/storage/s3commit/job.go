package s3commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A jobOutput is one job's storage.JobOutput.
type jobOutput struct {
	output
	id    string
	local bool
}

func (j jobOutput) Local() bool                       { return j.local }
func (j jobOutput) CleanUp(ctx context.Context) error { return j.releaseJob(ctx, j.id, j.pruneKept) }

func (j jobOutput) OpenBlob(ctx context.Context, digest string) (storage.Source, error) {
	if err := storage.CheckName(digest); err != nil {
		return nil, err
	}
	url := j.jobURL(j.id, storage.BlobsName, digest)
	return storage.OpenObject(ctx, j.client, url, func() error { return j.whyMissing(ctx, url) })
}

// whyMissing returns the error for a missing file that the job cannot make again.
func (j jobOutput) whyMissing(ctx context.Context, url string) error {
	if err := j.Owned(ctx, j.id); err != nil {
		return err
	}
	return storage.Permanent("a file of job %s is missing: %s", j.id, url)
}

// checkRunning returns nil if the job owns the output, and has not begun to commit.
func (j jobOutput) checkRunning(ctx context.Context) error {
	record, err := j.readRecordOf(ctx, j.id)
	if err == nil && record.Phase != model.Owner_PHASE_RUNNING {
		return model.Problemf(model.Problem_CLASS_ABANDONED, "the job has begun to commit")
	}
	return err
}

// A pendingUpload is what an attempt stores so that the commit can complete the upload of its staged file.
type pendingUpload struct {
	// Format is 0 if release 0.1 stored it, whose uploads have no intents.
	Format int `json:"format"`
	// Name is the part's. Release 0.1 did not store it.
	Name string `json:"name,omitempty"`
	*s3.Upload
}

const pendingUploadFormat = 1

func (j jobOutput) pendingURL(file storage.StagedFile) string {
	return j.jobURL(j.id, partsName, storage.AttemptFileName(file.Claim))
}

// Stage uploads a file to its final key. Instead of completing the upload, it stores a pendingUpload.
func (j jobOutput) Stage(ctx context.Context, file storage.StagedFile) (storage.Sink, error) {
	return j.create(ctx, j.at(file.Name), func(ctx context.Context, upload *s3.Upload) error {
		return j.storePendingPart(ctx, file, upload)
	})
}

func (j jobOutput) storePendingPart(ctx context.Context, file storage.StagedFile, upload *s3.Upload) error {
	return j.storePending(ctx, j.pendingURL(file), pendingUpload{Format: pendingUploadFormat, Name: file.Name, Upload: upload})
}

// storePending stores what the commit needs to complete an attempt's uploads.
func (j jobOutput) storePending(ctx context.Context, url string, pending any) error {
	data, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	return j.putChecked(ctx, url, data, j.checkRunning)
}

func (j jobOutput) readPending(ctx context.Context, file storage.StagedFile) (*pendingUpload, error) {
	url := j.pendingURL(file)
	data, _, err := j.client.ReadAll(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, j.whyMissing(ctx, url)
	}
	if err != nil {
		return nil, err
	}
	pending := &pendingUpload{Upload: &s3.Upload{URL: j.at(file.Name)}}
	if err := json.Unmarshal(data, pending); err != nil {
		return nil, storage.Permanent("%s is corrupt: %v", url, err)
	}
	return pending, nil
}

func (j jobOutput) Discard(file storage.StagedFile) {
	ctx, cancel := s3.BestEffort(context.Background())
	defer cancel()
	if pending, err := j.readPending(ctx, file); err == nil {
		_ = j.client.Abort(ctx, pending.Upload)
	}
}

// create begins an upload for a running job. The sink calls finish once all its bytes have been sent.
func (j jobOutput) create(ctx context.Context, url string, finish func(context.Context, *s3.Upload) error) (storage.Sink, error) {
	upload, err := j.beginStaging(ctx, url)
	if err != nil {
		return nil, err
	}
	return &uploadSink{output: j.output, ctx: ctx, upload: upload, writer: j.client.Write(ctx, upload), finish: finish}, nil
}

// beginStaging begins an upload for an attempt of a running job.
func (j jobOutput) beginStaging(ctx context.Context, url string) (*s3.Upload, error) {
	// This first check only keeps a late attempt from beginning an upload that nobody would be left to abort.
	if err := j.checkRunning(ctx); err != nil {
		return nil, err
	}
	upload, err := j.beginUpload(ctx, url, j.checkRunning)
	return upload, storage.Unfit(err)
}

// An uploadSink aborts its upload if it is closed before it is finished.
type uploadSink struct {
	output   output
	ctx      context.Context
	upload   *s3.Upload
	writer   *s3.Writer
	finish   func(context.Context, *s3.Upload) error
	finished bool
}

func (s *uploadSink) Stream() io.Writer { return s.writer }

func (s *uploadSink) Finish() (int64, error) {
	if err := s.writer.Finish(); err != nil {
		return 0, storage.Unfit(err)
	}
	err := s.finish(s.ctx, s.upload)
	s.finished = err == nil
	return s.upload.Size, storage.Unfit(err)
}

func (s *uploadSink) Close() error {
	s.writer.Close()
	if !s.finished {
		s.output.abortOwn(s.ctx, s.upload)
	}
	return nil
}

// A shuffleStore keeps map output among the job's own files, or in the kept directory. The commit never looks at it.
type shuffleStore struct {
	job  jobOutput
	kept bool
}

func (j jobOutput) Shuffle() storage.ShuffleStore { return shuffleStore{job: j} }

func (s shuffleStore) url(claim *model.Claim) string {
	if s.kept {
		return s.job.at(storage.KeptDirName, storage.KeptFileName(claim, s.job.id))
	}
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

// Discard leaves the files of other jobs to the clean-up, since the index may name them.
func (s shuffleStore) Discard(claim *model.Claim) {
	if !s.kept || claim.Job == "" || claim.Job == s.job.id {
		s.job.deleteOwn(context.Background(), s.url(claim))
	}
}
