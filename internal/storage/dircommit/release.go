package dircommit

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

func (j *jobDir) CleanUp(ctx context.Context) error {
	// An output with neither name is not one that is clean already: it may be a mount point with nothing mounted.
	_, jobsDirErr := j.disk.stat(j.inOutput(storage.JobsDirName))
	_, successErr := j.disk.stat(j.inOutput(storage.SuccessName))
	if jobsDirErr != nil && successErr != nil {
		return storage.NotVisibleError("the output", j.output, successErr)
	}
	j = j.reportingProgress(ctx)
	if err := j.pruneKept(); err != nil {
		return storage.Unfit(err)
	}
	return j.release()
}

// release deletes the job's directory and gives the output up. It may be repeated, however late.
func (j *jobDir) release() error {
	if err := j.collectPendingDirs(); err != nil {
		return storage.Unfit(err)
	}
	if err := j.removeDir(); err != nil {
		return storage.Unfit(err)
	}
	// Only rmdir may remove _sheaf, since by now it may hold another job's directory.
	if err := storage.Ignore(j.disk.rmdir(j.inOutput(storage.JobsDirName)), fs.ErrNotExist, fs.ErrExist); err != nil {
		return storage.Unfit(err)
	}
	return storage.Unfit(j.disk.sync(j.output))
}

// collectPendingDirs moves what crashed clients left into the job's directory. That works only while the job owns the
// output, when no pending directory could be installed anyway, and never leaves a live client with half of one.
func (j *jobDir) collectPendingDirs() error {
	var pending []string
	err := j.disk.scan(j.output, func(entry fs.DirEntry) error {
		if isPendingDir(entry) {
			pending = append(pending, entry.Name())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot see the output directory: %w", err)
	}
	for _, name := range pending {
		if err := storage.Ignore(j.disk.rename(j.inOutput(name), j.inDir(name)), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return nil
}

// removeDir deletes the owner record last, so that a run that is killed here can be found and resumed.
func (j *jobDir) removeDir() error {
	// An attempt that is still staging could otherwise add files as fast as they are deleted.
	if err := storage.Ignore(j.disk.rename(j.inDir(stagingPrefix), j.inDir("released")), fs.ErrNotExist); err != nil {
		return err
	}
	entries, err := j.disk.list(j.dir())
	if storage.Ignore(err, fs.ErrNotExist) != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == storage.OwnerName {
			continue
		}
		if err := j.removeTree(j.inDir(entry.Name())); err != nil {
			return err
		}
	}
	return j.disk.removeAll(j.dir())
}

// removeTree deletes file by file, since a worker would take one long operation for a mount that has hung.
func (j *jobDir) removeTree(dir string) error {
	// Whatever is wrong, or is missed, removeAll finds too.
	_ = j.disk.scan(dir, func(entry fs.DirEntry) error {
		if entry.IsDir() {
			return j.removeTree(filepath.Join(dir, entry.Name()))
		}
		return j.disk.removeAll(filepath.Join(dir, entry.Name()))
	})
	return j.disk.removeAll(dir)
}
