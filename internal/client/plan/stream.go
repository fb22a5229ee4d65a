package plan

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// spoolStreams makes a blob of each input that can be read only once, or only by this process. Like the job's code it
// then goes to the output's storage, and its digest into the fingerprint.
func (p *Planned) spoolStreams(ctx context.Context, r Request, files []*model.File) error {
	var streams []*model.File
	for _, file := range files {
		if file.Size == inputfile.StreamSize {
			streams = append(streams, file)
		}
	}
	if len(streams) > 0 && !r.DryRun && p.Spec.Output != "" {
		// A stream cannot be read again, so refuse a bad output before it is consumed.
		if err := r.Rerun.checkOutput(ctx, p.Spec.Output); err != nil {
			return err
		}
	}
	// All at once, since one program may be feeding several.
	group, ctx := errgroup.WithContext(ctx)
	p.streamCopies = make([]*os.File, len(streams))
	p.streams = make([]storage.Blob, len(streams))
	for i, file := range streams {
		group.Go(func() (err error) {
			if p.streamCopies[i], err = spool(ctx, model.SystemPath(file.Path)); err != nil {
				return err
			}
			p.streams[i], file.Size, err = blobOf(p.streamCopies[i])
			file.Blob = p.streams[i].Digest
			return err
		})
	}
	return group.Wait()
}

// spool copies a stream to a file with no name, so that a run that is killed leaves nothing behind.
func spool(ctx context.Context, path string) (*os.File, error) {
	file, err := os.CreateTemp("", "sheaf-input-")
	if err == nil {
		err = os.Remove(file.Name())
	}
	if err == nil {
		// Neither the opening of a pipe nor a read of stdin can be interrupted, so the goroutine may be abandoned.
		copied := make(chan error, 1)
		go func() { copied <- copyStream(file, path) }()
		select {
		case err = <-copied:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot save %s under %s (set TMPDIR for another place): %w", path, os.TempDir(), err)
	}
	return file, nil
}

func copyStream(to *os.File, path string) error {
	from := os.Stdin
	if path != model.StdinDevice {
		var err error
		if from, err = os.Open(path); err != nil {
			return err
		}
		defer from.Close()
	}
	_, err := io.Copy(to, from)
	return err
}

func blobOf(file *os.File) (storage.Blob, int64, error) {
	return storage.NewBlob(func() (io.ReadCloser, error) { return fromStart(file), nil })
}

func fromStart(file *os.File) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(file, 0, math.MaxInt64))
}

// opener reads input files, or the copies that were made of streams.
func (p *Planned) opener(ctx context.Context) func(*model.File) format.Opener {
	return func(file *model.File) format.Opener {
		return func(offset, length int64) (io.ReadCloser, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			for i, blob := range p.streams {
				if blob.Digest == file.Blob {
					return io.NopCloser(io.NewSectionReader(p.streamCopies[i], offset, file.Size-offset)), nil
				}
			}
			return inputfile.Read(ctx, file, offset, length)
		}
	}
}

// PlanAndCode returns the blobs that are neither the copy of a stream nor a list of earlier results.
func (p *Planned) PlanAndCode() []storage.Blob {
	return slices.DeleteFunc(slices.Clone(p.Blobs), func(blob storage.Blob) bool {
		isBlob := func(stream storage.Blob) bool { return stream.Digest == blob.Digest }
		return blob.Digest == p.Spec.Known || slices.ContainsFunc(p.streams, isBlob)
	})
}
