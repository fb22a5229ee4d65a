package storage

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// An Output is all that a client needs of the place where a job's result goes.
type oldOutput interface {
	// Inspect says what the output holds, and refuses one that holds anything that Sheaf did not put there.
	Inspect(ctx context.Context) (OutputState, error)
	// Take makes a new job the one owner, and stores its blobs. replace is "", or the id of an owner that has ended.
	// An earlier result is left as it is, and one may have appeared since the caller looked.
	Take(ctx context.Context, owner *model.Owner, replace string, blobs []Blob) error
	// Add stores more blobs for the owner, durably. It leaves nothing behind for a job that has lost the output.
	Add(ctx context.Context, job string, blobs []Blob) error
	// Owned returns nil while a job owns the output. Once lost, an output is never regained.
	Owned(ctx context.Context, job string) error
	// Untouched reports whether a job's files are as Take left them, with no trace of any attempt.
	Untouched(ctx context.Context, job string) (bool, error)
	// Release deletes a job's files, and gives the output up.
	Release(ctx context.Context, job string) error

	attach(ctx context.Context, job string, writing *model.Writing) (oldBackend, error)
}

// OutputAt takes what Locate returns, and touches nothing.
func outputAt(name string) (oldOutput, error) {
	if !s3.IsURL(name) {
		return folder(name), nil
	}
	client, err := clientFor(name)
	return prefix{client, name}, err
}

// Attach returns the storage that a job's spec names.
func attachOld(ctx context.Context, spec *model.Spec, job string) (oldBackend, error) {
	output, err := outputAt(spec.Output)
	if err != nil {
		return nil, err
	}
	return output.attach(ctx, job, spec.Writing)
}

// A folder is the Output that is a directory.
type folder string

func (f folder) Inspect(context.Context) (OutputState, error) { return Inspect(string(f)) }

func (f folder) Take(_ context.Context, owner *model.Owner, replace string, blobs []Blob) error {
	return Take(string(f), owner, replace, blobs)
}

func (f folder) Owned(_ context.Context, job string) error { return ForJob(string(f), job).Owned() }

func (f folder) Untouched(_ context.Context, job string) (bool, error) {
	return ForJob(string(f), job).Untouched(), nil
}

func (f folder) Release(_ context.Context, job string) error { return ForJob(string(f), job).CleanUp() }
