// Package storage holds what all of Sheaf's storage shares: the interfaces through which clients and workers use it,
// the manifest of a result, and the names and formats that are the same in a directory and on S3. The work is done by
// the packages below it:
//
//	inputfile   lists and opens input, and reads finished results
//	dircommit   the commit protocol for a directory
//	s3commit    the commit protocol for a prefix on S3
//	outputs     picks the protocol for an output, and puts a worker's Backend together
//	s3          the S3 client
//
// Nothing here knows of the coordinator, of leases or of what the files hold.
package storage

import (
	"context"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An Output is the directory or S3 prefix where a job's result goes, as a client sees it. At most one job owns it at a
// time, and an owner record says which. A job that has lost an output never regains it.
type Output interface {
	// Inspect says what the output holds, and refuses one that holds anything that Sheaf did not put there.
	Inspect(ctx context.Context) (OutputState, error)
	// Take makes a new job the one owner, and stores its blobs. replace is "", or the id of an owner that has ended.
	// An earlier result is left as it is. One may have appeared since the caller looked, so the caller inspects again.
	Take(ctx context.Context, owner *model.Owner, replace string, blobs []Blob) error
	// AddBlobs stores more blobs for the owner, durably. It leaves nothing behind for a job that has lost the output.
	AddBlobs(ctx context.Context, job string, blobs []Blob) error
	// MissingBlobs returns those of the blobs that AddBlobs would have to store.
	MissingBlobs(ctx context.Context, job string, blobs []Blob) ([]Blob, error)
	// Owned returns nil while a job owns the output.
	Owned(ctx context.Context, job string) error
	// Untouched reports whether a job's files are as Take left them, with no trace of any attempt.
	Untouched(ctx context.Context, job string) (bool, error)
	// Release deletes a job's files, and gives the output up. It leaves KeptDirName as it is.
	Release(ctx context.Context, job string) error
	// Published looks at the result that is in the output now. There need be none.
	Published(ctx context.Context) (Published, error)
	// ReadIndex returns what the last incremental job has left, or nil if that is missing, damaged or of another version.
	ReadIndex(ctx context.Context) (*model.Index, error)
	// ReplaceIndex stores fresh stamps in an index that ReadIndex has returned. It fails with ErrTaken if a job owns the
	// output, or has written another index since. A failure costs only time, so the caller may ignore it.
	ReplaceIndex(ctx context.Context, index *model.Index) error
	// ForJob returns the output as a worker of that job sees it.
	ForJob(ctx context.Context, job string) (JobOutput, error)
}

// ErrTaken means that another job owns the output, or owned it a moment ago.
var ErrTaken = errors.New("another job has taken the output")

// A JobOutput is all that one job keeps in its output. Package outputs makes a Backend of it.
type JobOutput interface {
	Committer
	Keeper
	// Shuffle stores map output beside the staged parts, where every worker can read it.
	Shuffle() ShuffleStore
	// OpenBlob opens a blob that the client stored. It does not check the content against the digest.
	OpenBlob(ctx context.Context, digest string) (Source, error)
	// Local reports whether the job runs without a cluster. Only then is a worker sure to see its client's files.
	Local() bool
}

// A Backend is all the storage that a worker needs for one job. Its parts are safe for concurrent use, and what they
// open lasts no longer than the ctx that opened it. An error that holds no *model.Problem makes the worker unfit.
type Backend struct {
	Inputs
	Shuffle   ShuffleStore
	Committer Committer
	// Keeper is nil where nothing is ever reused, as in a replay.
	Keeper Keeper
}

// Inputs opens what a job was given.
type Inputs interface {
	// Open opens an input file. If that is no longer as it was listed, either Open or the first read fails.
	Open(ctx context.Context, file *model.File) (Source, error)
	// Unchanged returns nil if an input file is still as it was listed.
	Unchanged(ctx context.Context, file *model.File) error
	// OpenBlob reads a blob. If the content does not match the digest, the last read fails instead of returning io.EOF.
	OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error)
}

// A ShuffleStore keeps the files that one stage writes for a later one, one for each attempt. They need not be durable,
// since a task whose file is lost runs again.
type ShuffleStore interface {
	Create(ctx context.Context, claim *model.Claim) (Sink, error)
	// Open opens a winner's file. The error is fs.ErrNotExist only if its task must run again.
	Open(ctx context.Context, claim *model.Claim) (Source, error)
	// Discard deletes a file that nobody will read. If that fails, the job's clean-up deletes it.
	Discard(claim *model.Claim)
}

// A Committer turns the files that attempts stage into a job's result.
type Committer interface {
	// Stage creates a file, which is durable once its Sink is finished.
	Stage(ctx context.Context, file StagedFile) (Sink, error)
	// Discard deletes the file of an attempt that cannot win. If that fails, CleanUp deletes it.
	Discard(file StagedFile)
	// StageFiles durably stages the files below a local directory that a list names, and then the list's Encoded bytes.
	// It may move them out of dir. It refuses a name that the output cannot hold, with a permanent error that has the name.
	StageFiles(ctx context.Context, claim *model.Claim, dir string, files FileList) error
	// ReadList returns the bytes of a winner's list, at any time until CleanUp.
	ReadList(ctx context.Context, claim *model.Claim) ([]byte, error)
	// DiscardFiles is Discard for whatever StageFiles has staged, even if that failed.
	DiscardFiles(claim *model.Claim)
	// Publish makes the manifest's files the result, and writes _SUCCESS last. attempt is the name of the calling attempt
	// at the commit task. It fences every earlier attempt, and goes on from wherever those stopped.
	//
	// A result that is not Plain has a _manifest.json. While an output has one, that lists every file of Sheaf's there, so
	// the old one stays until its files are gone, and the new one comes before any of its own. With none, only the parts
	// directly in the output are Sheaf's. So whoever follows a commit that was killed can tell what to remove.
	Publish(ctx context.Context, attempt string, manifest Manifest) error
	// CleanUp deletes all of the job but its result and what its index names, and gives the output up. It may be repeated, however late.
	CleanUp(ctx context.Context) error
}
