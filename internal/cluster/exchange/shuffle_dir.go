// Package exchange is the shuffle between workers: a Shelf keeps the files that a worker's attempts write, an Endpoint
// serves them over mutual TLS, and a Fetcher, which needs no worker, copies one partition of many to a local file.
package exchange

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// shuffleDirPrefix has the version of a shelf's layout, which is shuffle1-HOLDER/JOB/ATTEMPT.
const shuffleDirPrefix = "shuffle1-"

// A ShuffleDir is one holder's shuffle files. They are not synced, since they have checksums and can be made again.
type ShuffleDir struct {
	// ID names the shelf for as long as it exists, whichever process serves it.
	ID  string
	dir string
}

// OpenShuffleDir returns the shelf in a directory, or else a new one, which is made with its first file.
func OpenShuffleDir(parent string) *ShuffleDir {
	holder := rand.Text()
	entries, _ := os.ReadDir(parent) // What cannot be found is made again.
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), shuffleDirPrefix); ok {
			holder = name
		}
	}
	return &ShuffleDir{holder, filepath.Join(parent, shuffleDirPrefix+holder)}
}

// MoveTo moves the shelf to another directory, where OpenShelf then finds it.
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
		_ = os.Remove(path) // Forget gets whatever is left.
	}
}

// RemoveJob deletes a job's files.
func (s *ShuffleDir) RemoveJob(job string) error {
	if !model.IsJobID(job) {
		return nil
	}
	return os.RemoveAll(filepath.Join(s.dir, job))
}

// DiskNearlyFull reports whether less than a twentieth of the disk is free.
func (s *ShuffleDir) DiskNearlyFull() bool {
	var disk unix.Statfs_t
	return unix.Statfs(s.dir, &disk) == nil && 20*disk.Bavail < disk.Blocks
}

// isTransient reports whether the same file may well open a moment later.
func isTransient(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}
