package dircommit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const stagingPrefix = "staging-"

// A jobDir is one job's directory in an output, and that job's storage.JobOutput. Its methods never create a
// directory once the output is taken, so an attempt that has outlived its job leaves nothing behind.
type jobDir struct {
	output, id string
	disk       disk
	// local is false if this process may lack the mount that holds the output, so that a missing file proves nothing.
	local bool
	// syncsShuffle is for a job whose machines come and go. Lustre keeps what is written in the client, even past a close.
	syncsShuffle bool
}

func (j *jobDir) Local() bool                 { return j.local }
func (j *jobDir) dir() string                 { return filepath.Join(j.output, storage.JobsDirName, j.id) }
func (j *jobDir) inDir(name string) string    { return filepath.Join(j.dir(), name) }
func (j *jobDir) inOutput(name string) string { return filepath.Join(j.output, name) }

// checkOwner returns nil while the job owns the output.
func (j *jobDir) checkOwner() error {
	j.revalidate()
	_, err := j.disk.stat(j.inDir(storage.OwnerName))
	if !errors.Is(err, fs.ErrNotExist) {
		return storage.Unfit(explainPermission(err))
	}
	_, outputErr := j.disk.stat(j.output)
	if outputErr != nil || !j.local {
		return storage.NotVisibleError("the job's directory", j.dir(), cmp.Or(outputErr, err))
	}
	return storage.NotOwnerError(j.id, j.output)
}

// classify makes a *model.Problem of the failure of an operation inside the job's directory.
func (j *jobDir) classify(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return storage.Unfit(explainPermission(err))
	}
	if err := j.checkOwner(); err != nil {
		return err
	}
	return storage.Permanent("a file of job %s is missing: %v", j.id, err)
}

// reportingProgress returns a copy that reports each operation that it has finished.
func (j *jobDir) reportingProgress(ctx context.Context) *jobDir {
	reporting := *j
	reporting.disk.intercept = func(op, path string, act func() error) error {
		defer storage.ReportProgress(ctx)
		return j.disk.do(op, path, act)
	}
	return &reporting
}

// stagedPath is valid until a commit attempt renames the staging directory.
func (j *jobDir) stagedPath(file storage.StagedFile) string {
	return filepath.Join(j.inDir(stagingPrefix), storage.AttemptFileName(file.Claim))
}

func (j *jobDir) Stage(_ context.Context, staged storage.StagedFile) (storage.Sink, error) {
	file, err := j.disk.create(j.stagedPath(staged), resultFileMode)
	sink, err := storage.SinkOf(file, j.classify(err))
	if err != nil {
		return nil, err
	}
	return durableSink{sink, file, j, writeBack(file)}, nil
}

func (j *jobDir) Discard(file storage.StagedFile) { _ = j.disk.removeAll(j.stagedPath(file)) }

// A durableSink syncs its file, and the file's name, when it is finished.
type durableSink struct {
	storage.Sink
	file          *os.File
	job           *jobDir
	stopWriteBack func()
}

func (s durableSink) Finish() (int64, error) {
	if err := s.job.disk.syncFile(s.file); err != nil {
		return 0, storage.Unfit(err)
	}
	if err := s.job.disk.sync(filepath.Dir(s.file.Name())); err != nil {
		return 0, s.job.classify(err)
	}
	return s.Sink.Finish()
}

func (s durableSink) Close() error {
	s.stopWriteBack()
	return s.Sink.Close()
}

// A shuffleStore keeps map output in the job's directory. The commit never looks at it.
type shuffleStore struct{ job *jobDir }

func (j *jobDir) Shuffle() storage.ShuffleStore { return shuffleStore{j} }

func (s shuffleStore) path(claim *model.Claim) string {
	return filepath.Join(s.job.inDir(storage.ShuffleName), storage.AttemptFileName(claim))
}

func (s shuffleStore) Create(_ context.Context, claim *model.Claim) (storage.Sink, error) {
	file, err := s.job.disk.create(s.path(claim), s.job.privateFileMode())
	sink, err := storage.SinkOf(file, s.job.classify(err))
	if err != nil || !s.job.syncsShuffle {
		return sink, err
	}
	return durableSink{sink, file, s.job, writeBack(file)}, nil
}

func (s shuffleStore) Open(_ context.Context, claim *model.Claim) (storage.Source, error) {
	file, err := s.job.disk.open(s.path(claim))
	if errors.Is(err, fs.ErrNotExist) && s.job.checkOwner() == nil {
		return nil, storage.LostOutputError(claim, err)
	}
	return storage.SourceOf(file, s.job.classify(err))
}

func (s shuffleStore) Discard(claim *model.Claim) { _ = s.job.disk.removeAll(s.path(claim)) }
