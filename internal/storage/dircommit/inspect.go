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

func isPart(e fs.DirEntry) bool { return e.Type().IsRegular() && storage.IsPartName(e.Name()) }

func isPendingDir(e fs.DirEntry) bool {
	return e.IsDir() && strings.HasPrefix(e.Name(), storage.PendingDirPrefix)
}

// Inspect changes nothing, except to remove the empty directories of a clean-up that was cut short.
func (o outputDir) Inspect(context.Context) (state storage.OutputState, err error) {
	entries, err := o.disk.list(o.path)
	if errors.Is(err, syscall.ENOTDIR) {
		return state, fmt.Errorf("the output %s is not a directory", o.path)
	}
	if err != nil {
		return state, storage.Ignore(err, fs.ErrNotExist)
	}
	var part string
	var hasJobsDir, hasPendingDir bool
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name == storage.SuccessName && entry.Type().IsRegular():
			state.Finished = true
		case name == storage.JobsDirName && entry.IsDir():
			hasJobsDir = true
		case isPendingDir(entry):
			hasPendingDir = true
		case isPart(entry):
			part = name
		case name == storage.LazyOutputName && entry.Type().IsRegular():
		default:
			return storage.OutputState{}, storage.OtherFilesError(o.path, name)
		}
	}
	if part != "" && !state.Finished && !hasJobsDir && !hasPendingDir {
		return storage.OutputState{}, storage.OtherFilesError(o.path, part+" with no "+storage.SuccessName)
	}
	if hasJobsDir {
		state.Owner, err = o.readOwner()
	}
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
