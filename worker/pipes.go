package worker

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A pipes gives storage's streams to a child: a local file as its descriptor, and any other through a pipe.
type pipes struct {
	// reading ends with the child's part in the attempt. What it has written by then must still be stored.
	reading     context.Context
	stopReading context.CancelFunc
	copies      errgroup.Group
}

// read gives the child a range of source, and then closes that.
func (r *pipes) read(source storage.Source, offset, length int64, give func(*os.File, int64)) error {
	stream, err := source.Range(offset, length)
	if err != nil {
		source.Close()
		return err
	}
	if file, local := stream.(*os.File); local {
		give(file, length)
		return source.Close()
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		source.Close()
		return err
	}
	defer theirs.Close()
	give(theirs, length)
	r.copies.Go(func() error {
		defer source.Close()
		defer closeAtEnd(r.reading, ours)()
		pipe := &watchedPipe{file: ours}
		_, err := io.CopyN(pipe, stream, length)
		if err == nil || pipe.failed || r.reading.Err() != nil {
			return nil // The child has had all that it wants.
		}
		return fmt.Errorf("cannot read %s: %w", source.Name(), err)
	})
	return nil
}

// write lets the child write to stream, until it closes its descriptor or ctx ends.
func (r *pipes) write(ctx context.Context, stream io.Writer, give func(*os.File, int64)) error {
	if file, local := stream.(*os.File); local {
		give(file, 0)
		return nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	give(theirs, 0)
	r.copies.Go(func() error {
		defer closeAtEnd(ctx, ours)()
		_, err := io.Copy(stream, ours)
		return err
	})
	return nil
}

// wait returns the first failure of the storage, which the child saw only as the end of a pipe.
func (r *pipes) wait() error {
	r.stopReading()
	return r.copies.Wait()
}

// A watchedPipe tells a child that has hung up from a storage whose own connection has broken: both give EPIPE.
type watchedPipe struct {
	file   *os.File
	failed bool
}

func (w *watchedPipe) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.failed = err != nil
	return n, err
}

// closeAtEnd closes a pipe when ctx ends, or else when the result is called.
func closeAtEnd(ctx context.Context, pipe *os.File) func() {
	stop := context.AfterFunc(ctx, func() { pipe.Close() })
	return func() {
		stop()
		pipe.Close()
	}
}
