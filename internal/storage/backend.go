package storage

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A oldBackend is all that a worker needs of one job's storage. It is safe for concurrent use. An error that holds no
// *model.Problem makes the worker unfit. What a method opens lasts no longer than its ctx.
type oldBackend interface {
	// Open opens an input. If that is no longer as it was listed, either Open or the first read fails.
	Open(ctx context.Context, file *model.File) (Source, error)
	// Unchanged returns nil if an input is still as it was listed.
	Unchanged(ctx context.Context, file *model.File) error
	// OpenBlob reads what the spec names by digest.
	OpenBlob(ctx context.Context, digest string) (io.ReadCloser, error)

	// Stage creates the attempt's one file: a part, or else a shuffle file.
	Stage(ctx context.Context, claim *model.Claim, part bool) (Sink, error)
	// OpenStaged opens a winner's shuffle file. The error is fs.ErrNotExist only if its task must run again.
	OpenStaged(ctx context.Context, claim *model.Claim) (Source, error)
	// Discard deletes the file of an attempt that cannot win.
	Discard(claim *model.Claim, part bool)

	// Publish makes the winners' parts the result. It goes on from wherever an earlier attempt stopped.
	Publish(ctx context.Context, attempt string, winners []*model.Outcome) error
	// CleanUp deletes all of the job but its result. It may be repeated.
	CleanUp(ctx context.Context) error
}

type progressKey struct{}

// WithProgress has a oldBackend call note, from any goroutine, after each step of Publish and CleanUp, and while it waits
// for a server on which it will give up by itself.
func WithProgress(ctx context.Context, note func()) context.Context {
	return s3.WhileWaiting(context.WithValue(ctx, progressKey{}, note), note)
}

func noteProgress(ctx context.Context) {
	if note, ok := ctx.Value(progressKey{}).(func()); ok {
		note()
	}
}

// A Source is a stored file that is open for reading.
type Source interface {
	io.ReaderAt
	io.Closer
	Name() string
	Size() int64
	// Range returns a stream that starts at offset, holds at least length bytes, and lasts until Close. It is called
	// once. A stream that is an *os.File goes to the child as a descriptor, and any other through a pipe.
	Range(offset, length int64) (io.Reader, error)
}

// A Sink is a staged file that is being written.
type Sink interface {
	// Stream takes the file's bytes, from start to end. An *os.File goes to the child as a descriptor.
	Stream() io.Writer
	// Finish follows the last write of an attempt that has succeeded. It makes a part durable, and returns the size.
	Finish() (size int64, err error)
	io.Closer
}
