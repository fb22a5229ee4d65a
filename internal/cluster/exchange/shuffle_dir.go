// Package exchange is the shuffle between workers. A ShuffleDir keeps the map output that a worker's attempts write, an
// Endpoint serves it over mutual TLS, and a Fetcher copies one partition of many such files to a local file. The
// package never looks inside a segment and never decides what runs again: it only reports which files it could not
// fetch.
package exchange

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// shuffleDirPrefix includes the version of the layout, which is shuffle1-ID/JOB/ATTEMPT.
const shuffleDirPrefix = "shuffle1-"

// A ShuffleDir holds one worker's shuffle files. They are not synced, since they have checksums and can be made again.
type ShuffleDir struct {
	// ID names the directory for as long as it exists, whichever worker process serves it.
	ID  string
	dir string
	// Cache is for all the shuffle files that the worker reads or serves, wherever they are stored.
	Cache shuffle.Cache
}

// OpenShuffleDir returns the shuffle directory in parent. If there is none it returns a new one, which is created with
// its first file.
func OpenShuffleDir(parent string) *ShuffleDir {
	id := rand.Text()
	entries, _ := os.ReadDir(parent) // If this fails, the maps run again.
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), shuffleDirPrefix); ok {
			id = name
		}
	}
	return &ShuffleDir{ID: id, dir: filepath.Join(parent, shuffleDirPrefix+id)}
}

// MoveTo moves the directory into another parent, where OpenShuffleDir then finds it.
func (s *ShuffleDir) MoveTo(parent string) error {
	return os.Rename(s.dir, filepath.Join(parent, filepath.Base(s.dir)))
}

// Jobs lists the jobs that may have files, oldest first.
func (s *ShuffleDir) Jobs() (ids []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func (s *ShuffleDir) path(job, attempt string) (string, error) {
	if !model.IsJobID(job) || !model.IsAttemptName(attempt) {
		return "", fmt.Errorf("%.80q and %.80q are not a job's id and an attempt's name", job, attempt)
	}
	return filepath.Join(s.dir, job, attempt), nil
}

// Create makes an attempt's file.
func (s *ShuffleDir) Create(job, attempt string) (*os.File, error) {
	path, err := s.path(job, attempt)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Open opens an attempt's file.
func (s *ShuffleDir) Open(job, attempt string) (*os.File, error) {
	path, err := s.path(job, attempt)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Discard deletes the file of an attempt that cannot win.
func (s *ShuffleDir) Discard(job, attempt string) {
	if path, err := s.path(job, attempt); err == nil {
		_ = os.Remove(path) // If this fails, RemoveJob removes the file.
	}
}

// RemoveJob deletes a job's files.
func (s *ShuffleDir) RemoveJob(job string) error {
	if !model.IsJobID(job) {
		return nil
	}
	s.Cache.Forget(job)
	return os.RemoveAll(filepath.Join(s.dir, job))
}

// DiskNearlyFull reports whether less than a twentieth of the disk is free.
func (s *ShuffleDir) DiskNearlyFull() bool {
	var disk unix.Statfs_t
	err := unix.Statfs(s.dir, &disk)
	return err == nil && 20*disk.Bavail < disk.Blocks
}
