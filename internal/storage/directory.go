package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func (f folder) attach(_ context.Context, job string, writing *model.Writing) (oldBackend, error) {
	j := ForJob(string(f), job)
	j.writing = writing
	// Only a job that runs without a cluster is sure to have its client's files. An owner that cannot be read is no
	// error yet, since clean-up may have removed it.
	path := j.inDir(ownerName)
	data, _ := j.disk.read(path)
	owner, _ := parseOwner(path, data)
	j.remote = owner.GetStateDir() == ""
	return directory{j}, nil
}

// A directory is the oldBackend of files that every worker has at the same path.
type directory struct{ job *Job }

func (d directory) Open(ctx context.Context, file *model.File) (Source, error) {
	if file.Blob != "" {
		return SourceOf(d.job.openBlob(file.Blob))
	}
	return openInput(ctx, file, d.job.remote)
}

func (d directory) Unchanged(ctx context.Context, file *model.File) error {
	return inputUnchanged(ctx, file, d.job.remote)
}

func (d directory) OpenBlob(_ context.Context, digest string) (io.ReadCloser, error) {
	return d.job.OpenBlob(digest)
}

func (d directory) Stage(_ context.Context, claim *model.Claim, part bool) (Sink, error) {
	file, err := d.job.Stage(claim, part)
	if err != nil || !part {
		return SinkOf(file, err)
	}
	return partSink{fileSink{file}, d.job, writeBack(file)}, nil
}

func (d directory) OpenStaged(_ context.Context, claim *model.Claim) (Source, error) {
	return SourceOf(d.job.OpenStaged(claim))
}

func (d directory) Discard(claim *model.Claim, part bool) { d.job.Discard(claim, part) }

func (d directory) Publish(ctx context.Context, attempt string, winners []*model.Outcome) error {
	return d.watched(ctx).Publish(attempt, winners)
}

// CleanUp does not take a bare mount point for an output that is clean already.
func (d directory) CleanUp(ctx context.Context) error {
	_, unmarked := d.job.disk.stat(d.job.inOutput(markerName))
	if _, err := d.job.disk.stat(d.job.inOutput(successName)); err != nil && unmarked != nil {
		return unseen("the output", d.job.output, err)
	}
	return d.watched(ctx).CleanUp()
}

func (d directory) watched(ctx context.Context) *Job {
	j := *d.job
	j.disk.around = func(op, path string, act func() error) error {
		defer noteProgress(ctx)
		return d.job.disk.do(op, path, act)
	}
	return &j
}

func unseen(what, path string, cause error) error {
	if inner, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = inner.Err
	}
	return model.Problemf(model.Problem_CLASS_UNFIT,
		"cannot see %s %s (%v): either it was removed, or this worker lacks it; workers need the same files at the same path",
		what, path, cause)
}
