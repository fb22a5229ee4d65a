package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// blobTime is within the range of every archive format, should a command pack its files.
var blobTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type blobKey struct {
	digest     string
	executable bool
}

// A blob is the worker's read-only copy of a job's binary or of a shipped file.
type blob struct {
	path string
	made os.FileInfo
}

// intact guards against a command that writes to the file all the same, as one that runs as root can.
func (b *blob) intact() bool {
	now, err := os.Stat(b.path)
	return err == nil && now.Size() == b.made.Size() && now.ModTime().Equal(b.made.ModTime())
}

func (j *jobCache) blob(ctx context.Context, from storage.Backend, key blobKey) (*blob, error) {
	return j.blobs.get(ctx, key, (*blob).intact, func() (*blob, error) {
		source, err := from.OpenBlob(ctx, key.digest)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		if err := os.MkdirAll(j.dir, 0o700); err != nil {
			return nil, err
		}
		plain, err := writeBlob(j.dir, download{ctx, j, source}, 0o400)
		if err != nil || !key.executable {
			return plain, err
		}
		defer os.Remove(plain.path)
		local, err := os.Open(plain.path)
		if err != nil {
			return nil, err
		}
		defer local.Close()
		// A process forked while the file is open for writing would hold it so for a moment, and running it would fail
		// with "text file busy". Forks wait for this second, local copy, and so never for slow storage.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		return writeBlob(j.dir, local, 0o500)
	})
}

func writeBlob(dir string, source io.Reader, mode os.FileMode) (*blob, error) {
	file, err := os.CreateTemp(dir, "sheaf-job-")
	if err != nil {
		return nil, err
	}
	b := &blob{path: file.Name()}
	_, err = io.Copy(file, source)
	// A time long past makes any later write show, however coarse the file system's clock.
	if err = errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(b.path, blobTime, blobTime)); err == nil {
		b.made, err = os.Stat(b.path)
	}
	if err != nil {
		os.Remove(b.path)
		return nil, err
	}
	return b, nil
}

// A download can be interrupted, and shows that it moves.
type download struct {
	ctx context.Context
	job *jobCache
	io.Reader
}

func (r download) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.job.blobReads.Add(1)
	return r.Reader.Read(p)
}

// shippedFiles is the files in an attempt's directory, by name.
type shippedFiles map[string]*blob

// linkShippedFiles links the stage's shipped files into dir, which costs the same however large they are.
func (a *attempt) linkShippedFiles(ctx context.Context, dir string) (shippedFiles, error) {
	if a.stage.Bundle == "" {
		return nil, nil
	}
	bundle, err := loadMessage(ctx, &a.job.bundles, a.storage, a.stage.Bundle)
	if err != nil {
		return nil, err
	}
	files := shippedFiles{}
	for _, file := range bundle.Files {
		if !filepath.IsLocal(file.Name) {
			return nil, model.Problemf(model.Problem_CLASS_PERMANENT,
				"cannot ship %q: the name leads out of the task's directory", file.Name)
		}
		b, err := a.job.blob(ctx, a.storage, blobKey{file.Digest, file.Executable})
		if err == nil {
			err = link(b.path, filepath.Join(dir, file.Name))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot ship %q: %w", file.Name, err)
		}
		files[file.Name] = b
	}
	return files, nil
}

func link(from, to string) error {
	err := os.MkdirAll(filepath.Dir(to), 0o700)
	if err == nil {
		err = os.Link(from, to)
	}
	if errors.Is(err, os.ErrExist) || errors.Is(err, syscall.ENOTDIR) {
		return model.Problemf(model.Problem_CLASS_PERMANENT, "the name clashes with that of another shipped file")
	}
	return err
}

// check fails every attempt that may have read a changed file. The next one gets a new copy.
func (s shippedFiles) check() error {
	for name, b := range s {
		if !b.intact() {
			return model.Problemf(model.Problem_CLASS_FAILED,
				"a task changed the shipped file %q, which tasks share: work on a copy of it", name)
		}
	}
	return nil
}
