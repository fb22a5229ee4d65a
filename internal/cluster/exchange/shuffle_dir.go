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

// shelfPrefix has the version of a shelf's layout, which is shuffle1-HOLDER/JOB/ATTEMPT.
const shelfPrefix = "shuffle1-"

// A Shelf is one holder's shuffle files. They are not synced, since they have checksums and can be made again.
type Shelf struct {
	// Holder names the shelf for as long as it exists, whichever process serves it.
	Holder string
	dir    string
}

// OpenShelf returns the shelf in a directory, or else a new one, which is made with its first file.
func OpenShelf(parent string) *Shelf {
	holder := rand.Text()
	entries, _ := os.ReadDir(parent) // What cannot be found is made again.
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), shelfPrefix); ok {
			holder = name
		}
	}
	return &Shelf{holder, filepath.Join(parent, shelfPrefix+holder)}
}

// MoveTo moves the shelf to another directory, where OpenShelf then finds it.
func (s *Shelf) MoveTo(parent string) error {
	return os.Rename(s.dir, filepath.Join(parent, filepath.Base(s.dir)))
}

// Jobs lists the jobs that may have files, oldest first.
func (s *Shelf) Jobs() (ids []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func (s *Shelf) path(job, attempt string) (string, error) {
	if !model.IsJobID(job) || !model.IsAttemptName(attempt) {
		return "", fmt.Errorf("%.80q and %.80q are not a job's id and an attempt's name", job, attempt)
	}
	return filepath.Join(s.dir, job, attempt), nil
}

// Create makes an attempt's file.
func (s *Shelf) Create(job, attempt string) (*os.File, error) {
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
func (s *Shelf) Open(job, attempt string) (*os.File, error) {
	path, err := s.path(job, attempt)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Discard deletes the file of an attempt that cannot win.
func (s *Shelf) Discard(job, attempt string) {
	if path, err := s.path(job, attempt); err == nil {
		_ = os.Remove(path) // Forget gets whatever is left.
	}
}

// Forget deletes a job's files.
func (s *Shelf) Forget(job string) error {
	if !model.IsJobID(job) {
		return nil
	}
	return os.RemoveAll(filepath.Join(s.dir, job))
}

// Crowded reports whether less than a twentieth of the disk is free.
func (s *Shelf) Crowded() bool {
	var disk unix.Statfs_t
	return unix.Statfs(s.dir, &disk) == nil && 20*disk.Bavail < disk.Blocks
}

// passing reports whether the same file may well open a moment later.
func passing(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}
