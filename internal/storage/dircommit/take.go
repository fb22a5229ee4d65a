package dircommit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// replacedName is where a job that takes the output over moves the directory of the job before it.
const replacedName = "replaced"

// take builds the job's directory aside, and then renames it into the output. So the job gets all of it or nothing.
func (j *jobDir) take(owner *model.Owner, replace string, blobs []storage.Blob) error {
	if err := storage.CheckName(j.id); err != nil {
		return err
	}
	changed, err := j.mkdirAll(j.output)
	pending := j.inOutput(storage.PendingDirPrefix + j.id)
	if err == nil {
		err = j.disk.mkdir(pending, j.privateDirMode())
	}
	if err != nil {
		return fmt.Errorf("cannot write to the output %s: %w", j.output, err)
	}
	err = j.fill(pending, owner, blobs)
	if err == nil {
		err = j.install(pending, replace)
	}
	if err != nil {
		_ = j.disk.removeAll(pending) // The next owner's clean-up removes what is left.
		// Either _sheaf is not empty, or its owner's clean-up has removed the pending directory.
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
			return storage.ErrTaken
		}
		return fmt.Errorf("cannot write to the output %s: %w", j.output, err)
	}
	if err := j.disk.sync(append(changed, j.output)...); err != nil {
		return errors.Join(err, j.release())
	}
	if replace != "" {
		_ = j.disk.removeAll(j.inDir(replacedName)) // Only to free the space early.
	}
	return nil
}

// mkdirAll is os.MkdirAll, and returns the directories that gained an entry, for the caller to sync.
func (j *jobDir) mkdirAll(path string) (changed []string, err error) {
	parent := filepath.Dir(path)
	if _, err := j.disk.stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return nil, err
	}
	if changed, err = j.mkdirAll(parent); err != nil {
		return nil, err
	}
	return append(changed, parent), storage.Ignore(j.disk.mkdir(path, resultDirMode), fs.ErrExist)
}

// fill builds the job's directory inside the pending one, and syncs all of it.
func (j *jobDir) fill(pending string, owner *model.Owner, blobs []storage.Blob) error {
	record, err := storage.EncodeOwner(owner)
	if err != nil {
		return err
	}
	if blobs, err = storage.DistinctBlobs(blobs); err != nil {
		return err
	}
	dir := filepath.Join(pending, j.id)
	blobDir := filepath.Join(dir, storage.BlobsName)
	staging := filepath.Join(dir, stagingPrefix)
	for _, path := range []string{dir, blobDir, staging, filepath.Join(dir, storage.ShuffleName)} {
		if err := j.disk.mkdir(path, j.privateDirMode()); err != nil {
			return err
		}
	}
	ownerFile := filepath.Join(dir, storage.OwnerName)
	if err := j.disk.write(ownerFile, j.privateFileMode(), record); err != nil {
		return err
	}
	// _SUCCESS is staged here and never again, so that its absence tells a commit attempt that all has been published.
	success := filepath.Join(staging, storage.SuccessName)
	if err := j.disk.write(success, resultFileMode, nil); err != nil {
		return err
	}
	written := []string{ownerFile, success, staging, blobDir, dir, pending}
	for _, blob := range blobs {
		path := filepath.Join(blobDir, blob.Digest)
		if err := j.writeBlob(path, blob); err != nil {
			return err
		}
		written = append(written, path)
	}
	return j.disk.sync(written...)
}

// install renames the pending directory to _sheaf, which succeeds only if that is absent or empty.
func (j *jobDir) install(pending, replace string) error {
	jobsDir := j.inOutput(storage.JobsDirName)
	if replace != "" {
		if err := storage.CheckName(replace); err != nil {
			return err
		}
		// One rename fences all of that job's attempts. Deleting its files one by one would not.
		err := j.disk.rename(filepath.Join(jobsDir, replace), filepath.Join(pending, j.id, replacedName))
		if storage.Ignore(err, fs.ErrNotExist) != nil {
			return err
		}
	}
	return j.disk.rename(pending, jobsDir)
}
