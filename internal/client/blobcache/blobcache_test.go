package blobcache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func emptyCache(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	return testkit.Must(directory())
}

func wantFound(t *testing.T, what string, blob storage.Blob, want bool) {
	t.Helper()
	if _, found := Find(blob.Digest); found != want {
		t.Errorf("%s: found is %v", what, found)
	}
}

func TestSmallBlobsAreKeptPrivately(t *testing.T) {
	dir := emptyCache(t)
	small, large := storage.BlobOf([]byte("code")), storage.BlobOf(make([]byte, MaxBytes))
	Keep([]storage.Blob{large, small})
	wantFound(t, "the small blob", small, true)
	wantFound(t, "the blob past the limit", large, false)
	for _, path := range []string{dir, filepath.Join(dir, small.Digest)} {
		if mode := testkit.Must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
	}
}

func TestADamagedBlobIsNotFound(t *testing.T) {
	dir := emptyCache(t)
	blob := storage.BlobOf([]byte("code"))
	Keep([]storage.Blob{blob})
	testkit.Check(t, os.Truncate(filepath.Join(dir, blob.Digest), 2))
	wantFound(t, "the damaged blob", blob, false)
	Keep([]storage.Blob{blob})
	wantFound(t, "the blob after another job", blob, true)
}

func TestOnlyBlobsThatNoRecentJobUsedAreRemoved(t *testing.T) {
	dir := emptyCache(t)
	used, unused := storage.BlobOf([]byte("used")), storage.BlobOf([]byte("unused"))
	Keep([]storage.Blob{used, unused})
	for _, entry := range testkit.Must(os.ReadDir(dir)) {
		testkit.Check(t, os.Chtimes(filepath.Join(dir, entry.Name()), time.Time{}, time.Now().Add(-model.Retention-time.Hour)))
	}
	Keep([]storage.Blob{used})
	wantFound(t, "the blob that was used again", used, true)
	wantFound(t, "the old blob", unused, false)
}
