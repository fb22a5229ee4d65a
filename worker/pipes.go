package worker

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// pipes passes the storage's streams to a child, which can only be given descriptors. A local file is passed as it is.
// Any other stream, such as an S3 object, is copied through a pipe.
type pipes struct {
	// readCtx ends when the child has finished. The copying of its output goes on, since all of that must be stored.
	readCtx     context.Context
	stopReading context.CancelFunc
	copies      errgroup.Group
}

// read gives the child a range of source. It closes source when that is done.
func (p *pipes) read(source storage.Source, offset, length int64, give func(*os.File, int64)) error {
	stream, err := source.Range(offset, length)
	if err != nil {
		source.Close()
		return err
	}
	if file, local := stream.(*os.File); local {
		give(file, length)
		return source.Close()
	}
	childEnd, workerEnd, err := os.Pipe()
	if err != nil {
		source.Close()
		return err
	}
	defer childEnd.Close()
	give(childEnd, length)
	p.copies.Go(func() error {
		defer source.Close()
		defer workerEnd.Close()
		stop := context.AfterFunc(p.readCtx, func() { workerEnd.Close() })
		defer stop()
		pipe := &pipeWriter{file: workerEnd}
		_, err := io.CopyN(pipe, stream, length)
		if err == nil || pipe.failed || p.readCtx.Err() != nil {
			return nil // The child has had all that it wants.
		}
		return fmt.Errorf("cannot read %s: %w", source.Name(), err)
	})
	return nil
}

// write lets the child write to stream, until it closes its descriptor or ctx ends.
func (p *pipes) write(ctx context.Context, stream io.Writer, give func(*os.File, int64)) error {
	if file, local := stream.(*os.File); local {
		give(file, 0)
		return nil
	}
	workerEnd, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childEnd.Close()
	give(childEnd, 0)
	p.copies.Go(func() error {
		defer workerEnd.Close()
		stop := context.AfterFunc(ctx, func() { workerEnd.Close() })
		defer stop()
		_, err := io.Copy(stream, workerEnd)
		return err
	})
	return nil
}

// wait waits for all copying to end. It returns the first failure of the storage, which the child saw only as the end
// of a pipe.
func (p *pipes) wait() error {
	p.stopReading()
	return p.copies.Wait()
}

// A pipeWriter remembers whether a write failed. That tells a child that has closed its end from a storage whose own
// connection has broken, although both give EPIPE.
type pipeWriter struct {
	file   *os.File
	failed bool
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.failed = err != nil
	return n, err
}
