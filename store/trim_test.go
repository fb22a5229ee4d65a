package store

import (
	"os"
	"slices"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/datadir"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestATrimmedStoreIsSmallAndGoesOn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var granted []int64
	for range 4 {
		s := testkit.Must(Open(t.Context(), Config{Dir: dir}))
		granted = append(granted, grant(t, s))
		slices.Sort(granted)
		kept := slices.Sorted(slices.Values(testkit.Must(s.Leases(t.Context()))))
		s.Close()
		if !slices.Equal(kept, granted) {
			t.Fatalf("the store has the leases %v, not %v", kept, granted)
		}
		testkit.Check(t, Trim(dir))
		for _, path := range []string{firstSegment(dir), datadir.ToBackendFileName(dir)} {
			if size := testkit.Must(os.Stat(path)).Size(); size > int64(16*os.Getpagesize()) {
				t.Fatalf("%s has %d bytes", path, size)
			}
		}
	}
}
