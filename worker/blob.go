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

// oldModTime is set on files and directories so that any later change shows, however coarse the file system's clock. It
// is within the range of every archive format, in case a command packs its files.
var oldModTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type blobKey struct {
	digest     string
	executable bool
}

// A blob is the worker's read-only copy of a job's binary or of a shipped file.
type blob struct {
	path string
	made os.FileInfo
}

// intact reports whether the file is unchanged. A command that runs as root can write to it despite its mode.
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
		// A process that is forked while the file is open for writing keeps it open for a moment, and running the file
		// would then fail with "text file busy". So forks must wait while an executable is written. It is written as a
		// second, local copy, so that they never wait for slow storage.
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
	err = errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(b.path, oldModTime, oldModTime))
	if err == nil {
		b.made, err = os.Stat(b.path)
	}
	if err != nil {
		os.Remove(b.path)
		return nil, err
	}
	return b, nil
}

// A download reads a blob until ctx ends, and counts its reads as progress.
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

// shippedFiles holds the files that were linked into an attempt's directory, by name.
type shippedFiles map[string]*blob

// linkShippedFiles puts the stage's shipped files into dir as hard links, which costs the same however large they are.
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

// check fails an attempt that may have read a changed file. The next attempt downloads a new copy.
func (s shippedFiles) check() error {
	for name, b := range s {
		// A task has only a link to the file, so if the worker's own copy is gone, its scratch directory is to blame.
		if _, err := os.Stat(b.path); err != nil {
			return model.Problemf(model.Problem_CLASS_UNFIT, "the worker's copy of the shipped file %q is gone: %v", name, err)
		}
		if !b.intact() {
			return model.Problemf(model.Problem_CLASS_FAILED,
				"a task changed the shipped file %q, which tasks share: work on a copy of it", name)
		}
	}
	return nil
}
