package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)


const replacedName = "replaced"

// Take makes a new job the one owner of an output, and stores its blobs, all at once and durably.
// replace is "", or the id of an owner that has ended. An earlier result is left as it is, and one may have appeared
// since the caller looked: only an Inspect after Take is sure.
func Take(output string, owner *model.Owner, replace string, blobs []Blob) error {
	return ForJob(output, owner.Job).take(owner, replace, blobs)
}

func (j *Job) take(owner *model.Owner, replace string, blobs []Blob) error {
	if err := checkName(j.id); err != nil {
		return err
	}
	changed, err := j.makeDirectory(j.output)
	draft := j.inOutput(draftPrefix + j.id)
	if err == nil {
		err = j.disk.mkdir(draft, j.privateDirMode())
	}
	if err != nil {
		return fmt.Errorf("cannot write to the output %s: %w", j.output, err)
	}
	if err = j.fill(draft, owner, blobs); err == nil {
		err = j.install(draft, replace)
	}
	if err != nil {
		_ = j.disk.removeAll(draft) // The next owner sweeps up what is left.
		// Either the marker is not empty, or its owner has swept the draft away.
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
			return ErrTaken
		}
		return fmt.Errorf("cannot write to the output %s: %w", j.output, err)
	}
	if err := j.disk.sync(append(changed, j.output)...); err != nil {
		return errors.Join(err, j.CleanUp())
	}
	if replace != "" {
		_ = j.disk.removeAll(j.inDir(replacedName)) // Only to free the space early.
	}
	return nil
}

// makeDirectory is os.MkdirAll, and returns the directories that gained an entry.
func (j *Job) makeDirectory(path string) (changed []string, err error) {
	parent := filepath.Dir(path)
	if _, err := j.disk.stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return nil, err
	}
	if changed, err = j.makeDirectory(parent); err != nil {
		return nil, err
	}
	return append(changed, parent), ignore(j.disk.mkdir(path, resultDirMode), fs.ErrExist)
}

// fill builds the job's directory inside the draft.
func (j *Job) fill(draft string, owner *model.Owner, blobs []Blob) error {
	record, err := encodeOwner(stamped(owner))
	if err != nil {
		return err
	}
	dir := filepath.Join(draft, j.id)
	blobDir, staging := filepath.Join(dir, blobsName), filepath.Join(dir, stagingPrefix)
	for _, path := range []string{dir, blobDir, staging, filepath.Join(dir, shuffleName)} {
		if err := j.disk.mkdir(path, j.privateDirMode()); err != nil {
			return err
		}
	}
	ownerFile, success := filepath.Join(dir, ownerName), filepath.Join(staging, successName)
	if err := j.disk.write(ownerFile, j.privateFileMode(), bytes.NewReader(record)); err != nil {
		return err
	}
	if err := j.disk.write(success, resultFileMode, bytes.NewReader(nil)); err != nil {
		return err
	}
	written := []string{ownerFile, success, staging, blobDir, dir, draft}
	seen := map[string]bool{}
	for _, blob := range blobs {
		if seen[blob.Digest] {
			continue
		}
		seen[blob.Digest] = true
		if err := checkName(blob.Digest); err != nil {
			return err
		}
		path := filepath.Join(blobDir, blob.Digest)
		if err := j.writeBlob(path, blob); err != nil {
			return err
		}
		written = append(written, path)
	}
	return j.disk.sync(written...)
}

// install renames the draft into place, which succeeds only if the marker is absent or empty.
func (j *Job) install(draft, replace string) error {
	if replace != "" {
		if err := checkName(replace); err != nil {
			return err
		}
		// One rename fences all of that job's attempts. Deleting its files one by one would not.
		err := j.disk.rename(ForJob(j.output, replace).dir(), filepath.Join(draft, j.id, replacedName))
		if err := ignore(err, fs.ErrNotExist); err != nil {
			return err
		}
	}
	return j.disk.rename(draft, j.inOutput(markerName))
}

// Untouched reports whether the job's directory is as Take left it, with no trace of any attempt.
func (j *Job) Untouched() bool {
	shuffled, shuffleErr := j.disk.list(j.inDir(shuffleName))
	staged, stagingErr := j.disk.list(j.inDir(stagingPrefix))
	return shuffleErr == nil && stagingErr == nil && len(shuffled) == 0 && len(staged) == 1
}

// CleanUp deletes the job's directory and releases the output. It may be repeated, however late.
func (j *Job) CleanUp() error {
	if err := j.sweepDrafts(); err != nil {
		return unfit(err)
	}
	// The owner file goes last, so that a run that is killed here can be found and resumed.
	entries, err := j.disk.list(j.dir())
	if err := ignore(err, fs.ErrNotExist); err != nil {
		return unfit(err)
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ownerName }) {
		// File by file, since a worker takes one long operation for a mount that has hung.
		dir := j.inDir(entry.Name())
		files, _ := j.disk.list(dir) // Whatever is wrong, removeAll finds too.
		for _, file := range files {
			if err := j.disk.removeAll(filepath.Join(dir, file.Name())); err != nil {
				return unfit(err)
			}
		}
		if err := j.disk.removeAll(dir); err != nil {
			return unfit(err)
		}
	}
	if err := j.disk.removeAll(j.dir()); err != nil {
		return unfit(err)
	}
	// Only rmdir may release the marker, since by now it may be another job's.
	if err := ignore(j.disk.rmdir(j.inOutput(markerName)), fs.ErrNotExist, fs.ErrExist); err != nil {
		return unfit(err)
	}
	return unfit(j.disk.sync(j.output))
}

// sweepDrafts moves what crashed clients left into the job's directory. That works only while the job owns the
// output, when no draft could be installed anyway, and never leaves a live client with half a draft.
func (j *Job) sweepDrafts() error {
	entries, err := j.disk.list(j.output)
	if err != nil {
		return fmt.Errorf("cannot see the output directory: %w", err)
	}
	for _, entry := range entries {
		if !isDraft(entry) {
			continue
		}
		if err := ignore(j.disk.rename(j.inOutput(entry.Name()), j.inDir(entry.Name())), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return nil
}
