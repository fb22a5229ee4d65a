package dircommit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

func isPendingDir(e fs.DirEntry) bool {
	return e.IsDir() && strings.HasPrefix(e.Name(), storage.PendingDirPrefix)
}

// Inspect changes nothing, except to remove the empty directories of a clean-up that was cut short.
func (o outputDir) Inspect(context.Context) (storage.OutputState, error) {
	for {
		own, err := readOwnFiles(o.disk, o.path)
		if err != nil {
			return storage.OutputState{}, err
		}
		state, err := o.inspect(own)
		// A commit that is under way may have added files which only its own manifest lists.
		if err == nil || !own.stale(o.disk, o.path) {
			return state, err
		}
	}
}

func (o outputDir) inspect(own ownFiles) (state storage.OutputState, err error) {
	var part string
	var hasJobsDir, hasPendingDir bool
	err = walk(o.disk, o.path, "", func(name string, entry fs.DirEntry) (enter bool, err error) {
		switch own.kindOf(name, entry) {
		case foreignEntry:
			return false, storage.OtherFilesError(o.path, name)
		case resultDir:
			return true, nil
		case resultFile:
			part = name
			state.Files++
		case protocolEntry:
			state.Finished = state.Finished || name == storage.SuccessName
			hasJobsDir = hasJobsDir || name == storage.JobsDirName
			hasPendingDir = hasPendingDir || isPendingDir(entry)
		}
		return false, nil
	})
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return storage.OutputState{}, fmt.Errorf("the output %s is not a directory", o.path)
	case err != nil:
		return storage.OutputState{}, storage.Ignore(err, fs.ErrNotExist)
	case part != "" && own.manifest == nil && !state.Finished && !hasJobsDir && !hasPendingDir:
		return storage.OutputState{}, storage.OtherFilesError(o.path, part+" with no "+storage.SuccessName)
	case hasJobsDir:
		state.Owner, err = o.readOwner()
	}
	state.Partial = own.manifest != nil && !state.Finished && state.Owner == nil
	return state, err
}

// readOwner returns nil if _sheaf holds no job.
func (o outputDir) readOwner() (*model.Owner, error) {
	jobsDir := filepath.Join(o.path, storage.JobsDirName)
	entries, err := o.disk.list(jobsDir)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the output %s is taken by another user's job: %w", o.path, explainPermission(err))
	}
	if err != nil {
		return nil, storage.Ignore(err, fs.ErrNotExist)
	}
	for _, entry := range entries {
		dir := filepath.Join(jobsDir, entry.Name())
		if !entry.IsDir() {
			return nil, storage.OtherFilesError(o.path, dir)
		}
		path := filepath.Join(dir, storage.OwnerName)
		data, err := o.disk.read(path)
		if err == nil {
			return parseOwner(path, data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// A job's directory arrives whole and loses its owner record last, so this one should be empty.
		if err := storage.Ignore(o.disk.rmdir(dir), fs.ErrNotExist); err != nil {
			return nil, fmt.Errorf("%s is missing; if no job is running there, remove %s: %w", path, jobsDir, err)
		}
	}
	_ = o.disk.rmdir(jobsDir) // If it stays, it is either empty and harmless, or newly taken.
	return nil, nil
}

// parseOwner parses the owner record in a job's directory, which must name that job.
func parseOwner(path string, data []byte) (*model.Owner, error) {
	dir := filepath.Dir(path)
	owner, err := storage.DecodeOwner(path, filepath.Dir(dir), data)
	if err == nil && owner.Job != filepath.Base(dir) {
		return nil, storage.CorruptOwnerError(path, filepath.Dir(dir))
	}
	return owner, err
}
