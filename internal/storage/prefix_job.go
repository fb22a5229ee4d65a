package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A prefixJob is the oldBackend of a job whose output lies on S3.
type prefixJob struct {
	prefix
	id      string
	writing *model.Writing
	// remote is as in Job.
	remote bool
}

func (p prefix) attach(ctx context.Context, job string, writing *model.Writing) (oldBackend, error) {
	r, err := p.record(ctx)
	return prefixJob{prefix: p, id: job, writing: writing, remote: r.GetStateDir() == ""}, err
}

func (j prefixJob) file(dir, name string) string { return j.at(markerName, j.id, dir, name) }

func (j prefixJob) Open(ctx context.Context, file *model.File) (Source, error) {
	if file.Blob != "" {
		return j.openBlob(ctx, file.Blob)
	}
	return openInput(ctx, file, j.remote)
}

func (j prefixJob) Unchanged(ctx context.Context, file *model.File) error {
	return inputUnchanged(ctx, file, j.remote)
}

func (j prefixJob) openBlob(ctx context.Context, digest string) (*objectSource, error) {
	if err := checkName(digest); err != nil {
		return nil, err
	}
	url := j.file(blobsName, digest)
	return openObject(ctx, j.client, url, func() error { return j.missing(ctx, url) })
}

// missing explains why a file that the job cannot make again is not there.
func (j prefixJob) missing(ctx context.Context, url string) error {
	if err := j.Owned(ctx, j.id); err != nil {
		return err
	}
	return permanent("a file of job %s is missing: %s", j.id, url)
}

func (j prefixJob) OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	source, err := j.openBlob(ctx, digest)
	if err != nil {
		return nil, err
	}
	return verifyStored(source.stream(0, source.Size()), source.Name(), digest), nil
}

func (j prefixJob) OpenStaged(ctx context.Context, claim *model.Claim) (Source, error) {
	url := j.file(shuffleName, attemptFile(claim))
	return openObject(ctx, j.client, url, func() error {
		if err := j.Owned(ctx, j.id); err != nil {
			return err
		}
		return lostOutput(claim, fmt.Errorf("%s: %w", url, fs.ErrNotExist))
	})
}

// Stage writes a part to its final key, and leaves the upload unfinished. It then writes a note of that.
func (j prefixJob) Stage(ctx context.Context, claim *model.Claim, part bool) (Sink, error) {
	// This first look only keeps a straggler from beginning what nobody would be left to abort.
	if err := j.running(ctx); err != nil {
		return nil, err
	}
	s := &uploadSink{job: j, ctx: ctx}
	url := j.file(shuffleName, attemptFile(claim))
	if part {
		url, s.note = j.at(partOf(claim, j.writing)), j.file(partsName, attemptFile(claim))
	}
	var err error
	if s.content, err = j.begin(ctx, url); err != nil {
		return nil, unfit(err)
	}
	s.writer = j.client.Write(ctx, s.content)
	return s, nil
}

func (j prefixJob) running(ctx context.Context) error {
	r, err := j.recordOf(ctx, j.id)
	if err == nil && r.Phase != model.Owner_PHASE_RUNNING {
		return model.Problemf(model.Problem_CLASS_ABANDONED, "the job has begun to commit")
	}
	return err
}

// A partNote is what an attempt stores for the commit about its part.
type partNote struct {
	// Format is 0 in the notes of release 0.1, whose uploads have no intents.
	Format int `json:"format"`
	*s3.Upload
}

const partNoteFormat = 1

// staged reads the note of an attempt's part.
func (j prefixJob) staged(ctx context.Context, claim *model.Claim) (*partNote, error) {
	url := j.file(partsName, attemptFile(claim))
	data, _, err := j.client.ReadAll(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, j.missing(ctx, url)
	} else if err != nil {
		return nil, err
	}
	note := &partNote{Upload: &s3.Upload{URL: j.at(partOf(claim, j.writing))}}
	if err := json.Unmarshal(data, note); err != nil {
		return nil, permanent("%s is corrupt: %v", url, err)
	}
	return note, nil
}

func (j prefixJob) Discard(claim *model.Claim, part bool) {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTime)
	defer cancel()
	if !part {
		_ = j.client.Delete(ctx, j.file(shuffleName, attemptFile(claim)))
	} else if note, err := j.staged(ctx, claim); err == nil {
		_ = j.client.Abort(ctx, note.Upload)
	}
}

func (j prefixJob) CleanUp(ctx context.Context) error { return j.Release(ctx, j.id) }

type uploadSink struct {
	job     prefixJob
	ctx     context.Context
	content *s3.Upload
	// note is the URL of a part's note, and "" for a shuffle file.
	note     string
	writer   *s3.Writer
	finished bool
}

func (s *uploadSink) Stream() io.Writer { return s.writer }

func (s *uploadSink) Finish() (int64, error) {
	if err := s.writer.Finish(); err != nil {
		return 0, unfit(err)
	}
	var err error
	if s.note == "" {
		err = s.job.client.Complete(s.ctx, s.content)
	} else {
		err = s.writeNote()
	}
	s.finished = err == nil
	return s.content.Size, unfit(err)
}

func (s *uploadSink) writeNote() error {
	data, err := json.Marshal(partNote{Format: partNoteFormat, Upload: s.content})
	if err != nil {
		return err
	}
	err = s.job.client.Put(s.ctx, s.note, data)
	if err == nil {
		err = s.job.running(s.ctx)
	}
	if err != nil {
		s.job.withdraw(s.ctx, s.note)
	}
	return err
}

func (s *uploadSink) Close() error {
	s.writer.Close()
	if !s.finished {
		s.job.abandon(s.ctx, s.content)
	}
	return nil
}
