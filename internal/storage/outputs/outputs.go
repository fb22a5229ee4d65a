// Package outputs picks the commit protocol for an output, and puts together the storage that a worker needs for a job.
// It is the only package that knows both protocols.
package outputs

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/storage/s3commit"
)

// At returns the output with this name, which is what storage.Locate returns. It touches nothing.
func At(name string) (storage.Output, error) {
	if !s3.IsURL(name) {
		return dircommit.New(name), nil
	}
	client, err := s3.SharedClient(name)
	return s3commit.New(client, name), err
}

// Attach returns the storage that a job's spec names. Its shuffle files are kept in the output.
func Attach(ctx context.Context, spec *model.Spec, job string) (storage.Backend, error) {
	output, err := At(spec.Output)
	if err != nil {
		return storage.Backend{}, err
	}
	jobOutput, err := output.ForJob(ctx, job)
	if err != nil {
		return storage.Backend{}, err
	}
	files := inputfile.Opener{Local: jobOutput.Local()}
	backend := storage.Backend{Inputs: inputs{spec, files, jobOutput}, Shuffle: jobOutput.Shuffle(), Committer: jobOutput, Keeper: jobOutput}
	if spec.Incremental {
		backend.Shuffle = jobOutput.KeptShuffle()
	}
	return backend, nil
}

// inputs opens files where they were listed, and blobs in the output. Input that came from a pipe, or was uploaded, is in blobs.
type inputs struct {
	spec   *model.Spec
	files  inputfile.Opener
	output storage.JobOutput
}

func (in inputs) Open(ctx context.Context, file *model.File) (storage.Source, error) {
	if file.Blob != "" {
		return in.output.OpenBlob(ctx, file.Blob)
	}
	if in.spec.Uploads(file) {
		return inputfile.OpenCopy(ctx, in.output, file)
	}
	return in.files.Open(ctx, file)
}

func (in inputs) Unchanged(ctx context.Context, file *model.File) error {
	if file.Blob != "" || in.spec.Uploads(file) {
		return nil
	}
	return in.files.Unchanged(ctx, file)
}

func (in inputs) OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	return storage.ReadBlob(ctx, in.output, digest)
}
