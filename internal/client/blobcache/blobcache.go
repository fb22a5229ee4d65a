// Package blobcache keeps the plans and the code of recent jobs in the cache directory of the user who started them.
// A job deletes its own copies when it succeeds, and `sheaf replay` then reads these. No result ever depends on them,
// so nothing here is synced, and a failure to write is no error.
package blobcache

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const (
	// MaxBytes is the most that is kept of one job, so that a large model is not stored twice.
	MaxBytes = 64 << 20
	// dirName ends in the version of the layout: a file for each blob, named by its digest, with the time of its last use.
	dirName = "blobs-1"
	// trimmedFile has the time of the last search for old blobs.
	trimmedFile = "trimmed"
	trimEvery   = 24 * time.Hour
)

func directory() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sheaf", dirName), err
}

// Keep stores a job's blobs, the smallest first, and removes those that no job has used for model.Retention.
func Keep(blobs []storage.Blob) {
	dir, err := directory()
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	bySize := func(a, b storage.Blob) int { return cmp.Compare(a.Size, b.Size) }
	var total int64
	for _, blob := range slices.SortedFunc(slices.Values(blobs), bySize) {
		total += blob.Size
		if total > MaxBytes || store(dir, blob) != nil {
			break
		}
	}
	trim(dir)
}

func store(dir string, blob storage.Blob) error {
	path := filepath.Join(dir, blob.Digest)
	if info, err := os.Stat(path); err == nil && info.Size() == blob.Size {
		return os.Chtimes(path, time.Time{}, time.Now())
	}
	file, err := os.CreateTemp(dir, "draft-")
	if err != nil {
		return err
	}
	if err := errors.Join(blob.CopyTo(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func trim(dir string) {
	marker := filepath.Join(dir, trimmedFile)
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < trimEvery {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > model.Retention {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.WriteFile(marker, nil, 0o600)
}

// Find returns the blob with this digest, if it is here and undamaged.
func Find(digest string) (blob storage.Blob, found bool) {
	dir, err := directory()
	if err != nil || storage.CheckName(digest) != nil {
		return storage.Blob{}, false
	}
	data, err := os.ReadFile(filepath.Join(dir, digest))
	blob = storage.BlobOf(data)
	return blob, err == nil && blob.Digest == digest
}
