package storage

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

type progressKey struct{}

// WithProgress has a Committer call report, from any goroutine, after each step of Publish and CleanUp, and while it
// waits for a server on which it will give up by itself. That lets a worker tell a long commit from a mount that hangs.
func WithProgress(ctx context.Context, report func()) context.Context {
	return s3.WhileWaiting(context.WithValue(ctx, progressKey{}, report), report)
}

// ReportProgress calls the function that was given to WithProgress, if any was.
func ReportProgress(ctx context.Context) {
	if report, ok := ctx.Value(progressKey{}).(func()); ok {
		report()
	}
}

// Watched returns a reader that reports each read as progress, and fails once ctx has ended.
func Watched(ctx context.Context, from io.Reader) io.Reader { return watchedReader{ctx, from} }

type watchedReader struct {
	ctx  context.Context
	from io.Reader
}

func (r watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	defer ReportProgress(r.ctx)
	return r.from.Read(p)
}
